//! What the operator remembers of requests that have failed, so that no caller has to.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use fnsmith_object::LocalHash;

use super::status::Status;

/// A server that is starting answers 403 and 404 for a moment. So those are believed only after this time.
pub const DOUBT: Duration = Duration::from_secs(15);
/// A wrong `Retry-After` must not stop a Function for good.
const LONGEST_DELAY: Duration = Duration::from_secs(300);
/// Longer than any pause between two tries, so only requests that nobody makes any more are forgotten.
const KEPT_FOR: Duration = Duration::from_secs(900);

struct Setback {
    last: Status,
    at: Instant,
    denied_since: Option<Instant>,
}

/// By a hash that is the same for each try of a request.
#[derive(Default)]
pub struct Setbacks {
    requests: HashMap<LocalHash, Setback>,
    swept: Option<Instant>,
}

impl Setbacks {
    /// The last answer again, with the rest of the delay that it has asked for. The request is then not to be sent.
    pub fn standing_answer(&self, request: LocalHash, now: Instant) -> Option<Status> {
        let Setback { last, at, .. } = self.requests.get(&request)?;
        let delay = last.retry_after()?.min(LONGEST_DELAY);
        let rest = (*at + delay).checked_duration_since(now).filter(|rest| !rest.is_zero())?;
        Some(last.clone().with_retry_after(rest))
    }

    pub fn succeeded(&mut self, request: LocalHash) {
        self.requests.remove(&request);
    }

    /// Records a failure, and marks it as doubted if it is a denial that has not lasted yet.
    pub fn failed(&mut self, request: LocalHash, status: &mut Status, now: Instant) {
        let earlier = self.requests.remove(&request).and_then(|setback| setback.denied_since);
        let denied_since = if status.is_doubted {
            // The server is known to be starting, and that time does not count.
            None
        } else if status.may_come_from_starting_server() {
            let since = earlier.unwrap_or(now);
            status.is_doubted = now - since < DOUBT;
            Some(since)
        } else {
            // Throttling comes before authorization, and so does not end a denial.
            earlier.filter(|_| status.code == 429)
        };
        if denied_since.is_some() || status.retry_after().is_some() {
            self.sweep(now);
            self.requests.insert(request, Setback { last: status.clone(), at: now, denied_since });
        }
    }

    fn sweep(&mut self, now: Instant) {
        if self.swept.is_none_or(|swept| now - swept > KEPT_FOR) {
            self.requests.retain(|_, setback| now - setback.at < KEPT_FOR);
            self.swept = Some(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::start;

    #[test]
    fn a_denial_is_believed_once_it_has_lasted_on_a_server_that_has_started() {
        let (mut setbacks, start, request) = (Setbacks::default(), start(), LocalHash::of("request"));
        let is_doubted = |setbacks: &mut Setbacks, second: u64, is_starting: bool| {
            let mut status = Status::new(403, "no");
            status.is_doubted = is_starting;
            setbacks.failed(request, &mut status, start + Duration::from_secs(second));
            status.is_doubted
        };
        assert_eq!([0, 14, 15, 300].map(|second| is_doubted(&mut setbacks, second, false)), [true, true, false, false]);
        assert!(is_doubted(&mut setbacks, 301, true));
        assert_eq!([400, 415].map(|second| is_doubted(&mut setbacks, second, false)), [true, false]);
        setbacks.succeeded(request);
        assert!(is_doubted(&mut setbacks, 416, false));
    }

    #[test]
    fn a_request_is_held_back_for_as_long_as_the_server_has_asked() {
        let (mut setbacks, start) = (Setbacks::default(), start());
        let [asked, endless, other] = ["asked", "endless", "other"].map(LocalHash::of);
        setbacks.failed(asked, &mut Status::read(429, Some(5), b""), start);
        setbacks.failed(endless, &mut Status::read(503, Some(u64::MAX), b""), start);
        let is_held =
            |request, second| setbacks.standing_answer(request, start + Duration::from_secs(second)).is_some();
        assert_eq!([is_held(asked, 4), is_held(asked, 5), is_held(other, 0)], [true, false, false]);
        let rest = setbacks.standing_answer(asked, start + Duration::from_millis(3500)).unwrap().retry_after();
        assert_eq!(rest, Some(Duration::from_secs(2)));
        assert_eq!([is_held(endless, 299), is_held(endless, 300)], [true, false]);
    }
}
