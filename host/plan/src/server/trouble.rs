//! When the log is to hear that one of the operator's own tasks fails.

use std::time::Instant;

use super::outage::LASTING;

/// The failures of one task since it last worked.
#[derive(Default)]
pub struct Trouble {
    since: Option<Instant>,
    /// The last failure that was news, and whether it may pass.
    told: Option<(String, bool)>,
}

impl Trouble {
    /// Notes a failure, and says whether to log it. One that may pass must have lasted, and none is logged twice.
    pub fn is_news(&mut self, message: &str, may_pass: bool, now: Instant) -> bool {
        let since = *self.since.get_or_insert(now);
        if may_pass && now - since < LASTING {
            return false;
        }
        let failure = (message.to_owned(), may_pass);
        self.told.replace(failure.clone()) != Some(failure)
    }

    /// For when the task has worked.
    pub fn end(&mut self) {
        *self = Self::default();
    }

    pub fn has_begun(&self) -> bool {
        self.since.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::samples::start;

    #[test]
    fn what_may_pass_is_told_once_it_has_lasted_and_anything_else_at_once() {
        let (mut trouble, start) = (Trouble::default(), start());
        let at = |second| start + Duration::from_secs(second);
        assert_eq!(
            [0, 19, 20, 21].map(|second| trouble.is_news("down", true, at(second))),
            [false, false, true, false]
        );
        assert!(trouble.is_news("throttled", true, at(22)));
        // A denial keeps its words when it comes to be believed.
        assert!(trouble.is_news("throttled", false, at(23)));
        trouble.end();
        assert!(!trouble.is_news("down", true, at(100)));
        assert_eq!([101, 102].map(|second| trouble.is_news("denied", false, at(second))), [true, false]);
    }
}
