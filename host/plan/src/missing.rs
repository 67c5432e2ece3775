//! A short wait for an object that a Function names and that is not there.
//!
//! Helm and Flux apply a Function and its Secret in no fixed order, and take `Stalled` for a failed deploy.

use std::time::{Duration, Instant};

use fnsmith_object::{Cause, Reason};

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct MissingObject {
    /// The Function's generation, and when it was first found to lack the object.
    since: Option<(Option<i64>, Instant)>,
}

impl MissingObject {
    /// Whether a plugin's refusal is for want of an object, as `SecretMissing` is.
    pub fn explains(cause: &Cause, some_lookup_is_absent: bool) -> bool {
        some_lookup_is_absent && matches!(&cause.reason, Reason::Other(word) if word.ends_with("Missing"))
    }

    /// How much longer to wait, if at all. A Function that `is_stalled` for it already has had its wait.
    pub fn patience_left(&mut self, generation: Option<i64>, is_stalled: bool, now: Instant) -> Option<Duration> {
        self.since.take_if(|(earlier, _)| *earlier != generation);
        let (_, since) = *self.since.get_or_insert((generation, now));
        PATIENCE.checked_sub(now - since).filter(|left| !left.is_zero() && !is_stalled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::start;

    #[test]
    fn each_generation_waits_once_and_a_restart_does_not_undo_a_stall() {
        let (mut missing, start) = (MissingObject::default(), start());
        let left = [(1, 0), (1, 10), (1, 15), (2, 20)].map(|(generation, second)| {
            let left = missing.patience_left(Some(generation), false, start + Duration::from_secs(second));
            left.map(|left| left.as_secs())
        });
        assert_eq!(left, [Some(15), Some(5), None, Some(15)]);
        assert_eq!(MissingObject::default().patience_left(Some(1), true, start), None);
    }

    #[test]
    fn only_a_refusal_for_want_of_a_looked_up_object_waits() {
        let explains = |reason: &str, is_absent| MissingObject::explains(&Cause::new(reason.into(), ""), is_absent);
        assert!(explains("SecretMissing", true));
        assert!(
            !explains("LabelMissing", false) && !explains("InvalidFunction", true) && !explains("KindMissing", true)
        );
    }
}
