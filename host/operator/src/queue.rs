//! Which Function is next. Each is queued once, worked on by one worker at a time, and users go first.
//!
//! kube's controller has a scheduler of its own, but no priorities, so a user's edit would wait behind a
//! backlog. Nor can it tell the echo of our own write from somebody else's change.

use std::collections::{HashMap, VecDeque};

pub(crate) use fnsmith_plan::rollout::Key;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Priority {
    /// Somebody changed something, and is waiting.
    Urgent,
    /// A rollout is counting the seconds.
    Paced,
    Background,
}

#[derive(Default)]
struct Lanes {
    /// May hold keys that have since moved up or been taken; `waiting` has the truth.
    lanes: [VecDeque<Key>; 3],
    waiting: HashMap<Key, Priority>,
    active: HashMap<Key, Work>,
}

/// What happened while a key was worked on.
#[derive(Default)]
struct Work {
    requests: Vec<Request>,
    /// The versions that this work wrote. The watch often tells of them before the write returns.
    written: Vec<u64>,
}

struct Request {
    priority: Priority,
    /// Of the child whose change caused it, if one did.
    version: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Queue {
    lanes: Mutex<Lanes>,
    filled: Notify,
}

impl Queue {
    pub(crate) fn push(&self, key: Key, priority: Priority) {
        self.push_for(key, priority, None);
    }

    pub(crate) fn push_all(&self, keys: Vec<Key>) {
        for key in keys {
            self.push(key, Priority::Background);
        }
    }

    /// Does nothing if `version` turns out to be the work's own write.
    pub(crate) fn push_for(&self, key: Key, priority: Priority, version: Option<u64>) {
        let mut state = self.lanes.lock();
        if let Some(work) = state.active.get_mut(&key) {
            work.requests.push(Request { priority, version });
        } else if state.waiting.get(&key).is_none_or(|earlier| priority < *earlier) {
            state.waiting.insert(key.clone(), priority);
            state.lanes[priority as usize].push_back(key);
            self.filled.notify_one();
        }
    }

    /// Says that the work on `key` gave a child this version.
    pub(crate) fn wrote(&self, key: &Key, version: u64) {
        if let Some(work) = self.lanes.lock().active.get_mut(key) {
            work.written.push(version);
        }
    }

    fn take(&self) -> Option<Key> {
        let mut state = self.lanes.lock();
        for priority in [Priority::Urgent, Priority::Paced, Priority::Background] {
            while let Some(key) = state.lanes[priority as usize].pop_front() {
                if state.waiting.get(&key) == Some(&priority) {
                    state.waiting.remove(&key);
                    state.active.insert(key.clone(), Work::default());
                    self.filled.notify_one();
                    return Some(key);
                }
            }
        }
        None
    }

    pub(crate) async fn next(&self) -> Turn<'_> {
        loop {
            match self.take() {
                Some(key) => return Turn { queue: self, key },
                None => self.filled.notified().await,
            }
        }
    }

    pub(crate) fn depth(&self) -> usize {
        self.lanes.lock().waiting.len()
    }
}

/// A worker's hold on a key, until it is dropped.
pub(crate) struct Turn<'a> {
    queue: &'a Queue,
    pub(crate) key: Key,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let Work { requests, written } = self.queue.lanes.lock().active.remove(&self.key).unwrap_or_default();
        let is_echo = |request: &Request| request.version.is_some_and(|version| written.contains(&version));
        let news = requests.iter().filter(|request| !is_echo(request));
        if let Some(priority) = news.map(|request| request.priority).min() {
            self.queue.push(self.key.clone(), priority);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Key, Priority::*, Queue};

    #[tokio::test]
    async fn urgent_keys_go_first_and_no_key_is_worked_on_twice_at_once() {
        let key = |name: &str| Key::new(fnsmith_object::ObjectRef::new("", "", "", name));
        let queue = Queue::default();
        [("a", Background), ("b", Background), ("b", Urgent)]
            .into_iter()
            .for_each(|(name, priority)| queue.push(key(name), priority));
        let first = queue.next().await;
        queue.push(key("b"), Urgent);
        assert_eq!([&first.key, &queue.next().await.key], [&key("b"), &key("a")]);
        assert_eq!(queue.depth(), 0);
        drop(first);
        assert_eq!(queue.next().await.key, key("b"));

        for (heard, depth) in [(1, 0), (2, 1)] {
            queue.push(key("c"), Urgent);
            let turn = queue.next().await;
            queue.push_for(key("c"), Urgent, Some(heard));
            queue.wrote(&turn.key, 1);
            drop(turn);
            assert_eq!(queue.depth(), depth, "only another's write calls for more work");
        }
    }
}
