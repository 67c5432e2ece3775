//! A run of tries at one Function that have each ended with no verdict from the server.

use std::time::{Duration, Instant};

use fnsmith_object::{Cause, LocalHash, Reason};

/// Trouble is reported once it has lasted this long. By then a denial is believed, and reported as that.
pub const LASTING: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// One try that has failed.
pub struct FailedTry {
    /// The content of the Function.
    pub content: LocalHash,
    pub started: Instant,
    pub ended: Instant,
    pub error: String,
    /// The HTTP status and the `Retry-After`, if the server gave them.
    pub code: Option<u16>,
    pub retry_after: Option<Duration>,
}

pub struct Outage {
    since: Instant,
    pause: Duration,
    next_try: Instant,
    last: FailedTry,
}

impl Outage {
    /// The outage that `failed` begins, or goes on with.
    pub fn after(earlier: Option<Self>, mut failed: FailedTry) -> Self {
        let since = earlier.as_ref().map_or(failed.started, |earlier| earlier.since);
        let pause = earlier.as_ref().map_or(FIRST_PAUSE, |earlier| (earlier.pause * 2).min(LONGEST_PAUSE));
        // A message may name a port or a time, and each change of it would be a write of the status.
        if let Some(earlier) = earlier.filter(|earlier| earlier.lasts() && earlier.last.code == failed.code) {
            failed.error = earlier.last.error;
        }
        let asked = failed.retry_after.unwrap_or_default().min(LONGEST_PAUSE);
        let mut next_try = failed.ended + pause.max(asked);
        if failed.ended < since + LASTING {
            next_try = next_try.min(since + LASTING);
        }
        Self { since, pause, next_try, last: failed }
    }

    /// How long the next try must still wait. An edit of the Function ends that, and no other change does.
    pub fn wait(&self, content: LocalHash, now: Instant) -> Option<Duration> {
        self.next_try.checked_duration_since(now).filter(|left| !left.is_zero() && content == self.last.content)
    }

    pub fn last_try(&self) -> Instant {
        self.last.ended
    }

    pub fn pause(&self) -> Duration {
        self.next_try - self.last.ended
    }

    /// What to tell the Function's owner, once it has lasted.
    pub fn cause(&self) -> Option<Cause> {
        let message = || format!("a request keeps failing, and is tried again: {}", self.last.error);
        self.lasts().then(|| Cause::new(Reason::Retrying, message()))
    }

    fn lasts(&self) -> bool {
        self.last.ended >= self.since + LASTING
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::start;

    fn failed(started: Instant, error: &str) -> FailedTry {
        let content = LocalHash::of("spec");
        FailedTry { content, started, ended: started, error: error.into(), code: Some(500), retry_after: None }
    }

    #[test]
    fn tries_slow_down_and_one_falls_when_the_trouble_is_to_be_reported() {
        let start = start();
        let (mut outage, mut now, mut tries) = (None, start, Vec::new());
        for number in 0..8 {
            let next = Outage::after(outage.take(), failed(now, &format!("error {number}")));
            let told = next.cause().map(|cause| cause.message.rsplit(": ").next().unwrap().to_owned());
            tries.push(format!("{} {}", (now - start).as_secs_f32(), told.unwrap_or_default()));
            now += next.pause();
            outage = Some(next);
        }
        assert_eq!(tries, ["0 ", "0.5 ", "1.5 ", "3.5 ", "7.5 ", "15.5 ", "20 error 6", "35 error 6"]);
    }

    #[test]
    fn one_try_that_hangs_for_long_is_reported_and_only_an_edit_ends_the_wait() {
        let start = start();
        let ended = start + Duration::from_secs(35);
        let asked = Some(Duration::from_secs(3));
        let outage = Outage::after(None, FailedTry { ended, retry_after: asked, ..failed(start, "no answer") });
        assert_eq!(outage.cause().map(|cause| cause.reason), Some(Reason::Retrying));
        assert_eq!(["spec", "edited"].map(|content| outage.wait(LocalHash::of(content), ended)), [asked, None]);
    }
}
