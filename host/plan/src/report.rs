//! What a Function's owner is told of an outcome: in the status, and by events.

use fnsmith_object::{Cause, LocalHash, Reason, clipped, printable};
use fnsmith_sdk::Observed;

use crate::outcome::Outcome;

const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 8;
const MAX_WARNING_BYTES: usize = 1024;

/// The `type` of a Kubernetes event.
#[derive(Clone, Copy, Debug, Eq, PartialEq, strum::Display)]
pub enum Level {
    Normal,
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub level: Level,
    pub cause: Cause,
}

impl Event {
    pub fn normal(reason: Reason, message: impl Into<String>) -> Self {
        Self { level: Level::Normal, cause: Cause::new(reason, message) }
    }

    pub fn warning(reason: Reason, message: impl Into<String>) -> Self {
        Self { level: Level::Warning, cause: Cause::new(reason, message) }
    }
}

/// How the metrics count a Function.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FunctionState {
    #[default]
    Pending,
    Ready,
    Stalled,
    Suspended,
    Drifted,
}

pub struct Report {
    pub state: FunctionState,
    /// For the render plugin, which makes the status of it. Only the causes and the warnings are filled in.
    pub observed: Observed,
    /// One for each thing that is the matter now, be it news or not.
    pub events: Vec<Event>,
}

impl Report {
    /// `None` if the Function's status is not ours to write.
    pub fn of(outcome: &Outcome, warnings: impl Iterator<Item = String>) -> Option<Self> {
        let mut observed = Observed::default();
        let (state, matter) = match outcome {
            Outcome::Gone | Outcome::OtherOperator(_) => return None,
            Outcome::Applied => (FunctionState::Ready, None),
            Outcome::Failed(cause) => (FunctionState::Stalled, Some((cause, &mut observed.failure))),
            Outcome::Waiting(cause) => (FunctionState::Pending, Some((cause, &mut observed.waiting))),
            Outcome::Suspended(cause) => (FunctionState::Suspended, Some((cause, &mut observed.suspended))),
            Outcome::Drifted(cause) => (FunctionState::Drifted, Some((cause, &mut observed.drift))),
        };
        let mut events = Vec::new();
        if let Some((cause, field)) = matter {
            let cause = Cause::new(cause.reason.clone(), clipped(&printable(&cause.message), MAX_MESSAGE_BYTES));
            *field = Some((&cause).into());
            let is_intended = state == FunctionState::Suspended || cause.reason == Reason::TakeoverPending;
            events.push(Event { level: if is_intended { Level::Normal } else { Level::Warning }, cause });
        }
        for warning in warnings.take(MAX_WARNINGS) {
            let warning = clipped(&printable(&warning), MAX_WARNING_BYTES);
            events.push(Event::warning(Reason::PluginWarning, &warning));
            observed.warnings.push(warning);
        }
        Some(Self { state, observed, events })
    }
}

/// The causes of a Function's last report, so that each gets an event only when it is new.
#[derive(Default)]
pub struct Announced(Option<Vec<LocalHash>>);

impl Announced {
    /// Whether this process has reported on the Function before.
    pub fn has_reported(&self) -> bool {
        self.0.is_some()
    }

    /// Takes the events of a report, and gives those that are news.
    pub fn news(&mut self, mut events: Vec<Event>, status_is_unchanged: bool) -> Vec<Event> {
        let earlier = self.0.replace(events.iter().map(|event| LocalHash::of(&event.cause)).collect());
        match earlier {
            Some(earlier) => events.retain(|event| !earlier.contains(&LocalHash::of(&event.cause))),
            // After a restart, an unchanged status shows that the last process has sent these.
            None if status_is_unchanged => events.clear(),
            None => {}
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_announced_when_it_arises_and_not_after_a_restart() {
        let [a, b] = ["a", "b"].map(|message| vec![Event::warning(Reason::Rejected, message)]);
        let mut announced = Announced::default();
        assert_eq!(announced.news(a.clone(), false), a);
        assert_eq!(announced.news([a.clone(), b.clone()].concat(), false), b);
        assert_eq!(announced.news(Vec::new(), false), []);
        assert_eq!(announced.news(a.clone(), true), a);
        assert_eq!(Announced::default().news(a, true), []);
    }

    #[test]
    fn a_report_is_printable_and_bounded() {
        let outcome = Outcome::Failed(Cause::new(Reason::Rejected, format!("\u{1b}{}", "é".repeat(9000))));
        let report = Report::of(&outcome, std::iter::repeat_n("w".to_owned(), 99)).unwrap();
        let message = report.observed.failure.unwrap().message;
        assert!(message.starts_with("\\u{1b}é") && message.len() <= MAX_MESSAGE_BYTES, "{message}");
        assert_eq!((report.state, report.events.len()), (FunctionState::Stalled, 1 + MAX_WARNINGS));
    }
}
