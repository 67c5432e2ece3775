//! Which Function is next. Each is queued once, worked on by one worker at a time, and users go first.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use fnsmith_pipeline::identity::ObjectRef;
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) type Key = Arc<ObjectRef>;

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
    /// With the priority of a request that came during the work.
    active: HashMap<Key, Option<Priority>>,
}

#[derive(Default)]
pub(crate) struct Queue {
    lanes: Mutex<Lanes>,
    filled: Notify,
}

impl Queue {
    pub(crate) fn push(&self, key: Key, priority: Priority) {
        let mut state = self.lanes.lock();
        if let Some(again) = state.active.get_mut(&key) {
            *again = Some(again.map_or(priority, |earlier| earlier.min(priority)));
        } else if state.waiting.get(&key).is_none_or(|earlier| priority < *earlier) {
            state.waiting.insert(key.clone(), priority);
            state.lanes[priority as usize].push_back(key);
            self.filled.notify_one();
        }
    }

    fn take(&self) -> Option<Key> {
        let mut state = self.lanes.lock();
        for priority in [Priority::Urgent, Priority::Paced, Priority::Background] {
            while let Some(key) = state.lanes[priority as usize].pop_front() {
                if state.waiting.get(&key) == Some(&priority) {
                    state.waiting.remove(&key);
                    state.active.insert(key.clone(), None);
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

    pub(crate) fn is_idle(&self) -> bool {
        let state = self.lanes.lock();
        state.waiting.is_empty() && state.active.is_empty()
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
        let again = self.queue.lanes.lock().active.remove(&self.key).flatten();
        if let Some(priority) = again {
            self.queue.push(self.key.clone(), priority);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Key, Priority::*, Queue};

    #[tokio::test]
    async fn urgent_keys_go_first_and_no_key_is_worked_on_twice_at_once() {
        let key = |name: &str| Key::new(["", "", "", name].map(String::from).into());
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
    }
}
