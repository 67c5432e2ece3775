//! What a Function's owner is told of an outcome: in the status, and by events.

use fnsmith_object::{Cause, LocalHash, Reason, clipped, printable};
use fnsmith_sdk::Observed;

use crate::{health::WorkloadState, outcome::Outcome, parts::PartTrouble};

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

    /// A fault of pods stays one cause, though its message may follow their exit codes or the cluster's nodes.
    fn identity(&self) -> LocalHash {
        if self.cause.reason.is_pod_fault() { LocalHash::of(&self.cause.reason) } else { LocalHash::of(&self.cause) }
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
    /// `None` if the Function's status is not ours to write. `workloads` is `None` unless the outcome
    /// [leaves it to the pods](Outcome::leaves_it_to_pods).
    pub fn of(
        outcome: &Outcome,
        workloads: Option<&WorkloadState>,
        warnings: impl Iterator<Item = String>,
    ) -> Option<Self> {
        let mut report = Self { state: FunctionState::Ready, observed: Observed::default(), events: Vec::new() };
        match outcome {
            Outcome::Gone | Outcome::OtherOperator(_) => return None,
            Outcome::Applied => {}
            Outcome::Failed(cause) => report.observed.failure = report.tell(FunctionState::Stalled, cause),
            Outcome::Waiting(cause) => report.observed.waiting = report.tell(FunctionState::Pending, cause),
            Outcome::Drifted(cause) => report.observed.drift = report.tell(FunctionState::Drifted, cause),
            Outcome::Suspended(cause) => report.observed.suspended = report.tell(FunctionState::Suspended, cause),
            Outcome::SuspendedWithChanges(cause) => {
                report.observed.suspended = report.tell(FunctionState::Suspended, cause);
                let message = format!("its spec is not applied: {}", cause.message);
                report.observed.unready = Some((&bounded(&Cause::new(Reason::Suspended, message))).into());
            }
        }
        if let Some(workloads) = workloads {
            report.add_workloads(workloads);
        }
        for warning in warnings.take(MAX_WARNINGS) {
            report.warn(Reason::PluginWarning, &warning);
        }
        Some(report)
    }

    fn warn(&mut self, reason: Reason, warning: &str) {
        let warning = clipped(&printable(warning), MAX_WARNING_BYTES);
        self.events.push(Event::warning(reason, &warning));
        self.observed.warnings.push(warning);
    }

    /// For a child that [fails](crate::child_failure). It is a warning if the Function has other trouble already.
    pub fn add_failing_child(&mut self, cause: &Cause) {
        let Observed { failure, unready, waiting, warnings, .. } = &self.observed;
        if failure.is_none() && unready.is_none() && waiting.is_none() {
            self.observed.unready = self.tell(FunctionState::Pending, cause);
        } else if warnings.len() < MAX_WARNINGS {
            self.warn(Reason::ChildNotReady, &cause.message);
        }
    }

    /// A part's trouble counts unless the Function has a worse one of its own.
    pub fn add_part(&mut self, trouble: &PartTrouble) {
        let Observed { failure, unready, waiting, .. } = &self.observed;
        match trouble {
            _ if failure.is_some() => {}
            PartTrouble::Stalled(cause) => {
                self.observed.waiting = None;
                self.observed.failure = self.tell(FunctionState::Stalled, cause);
            }
            _ if unready.is_some() || waiting.is_some() => {}
            // The part has its own events.
            PartTrouble::Down(cause) => {
                self.enter(FunctionState::Pending);
                self.observed.unready = Some((&bounded(cause)).into());
            }
            PartTrouble::Waiting(cause) => {
                self.enter(FunctionState::Pending);
                self.observed.waiting = Some((&bounded(cause)).into());
            }
        }
    }

    fn add_workloads(&mut self, workloads: &WorkloadState) {
        match workloads {
            WorkloadState::Available => {}
            WorkloadState::Idle => {
                self.observed.idle = Some((&Cause::new(Reason::Idle, "The workload is scaled to zero")).into());
            }
            // Pods that only start are no news.
            WorkloadState::Waiting(trouble) if !trouble.cause.reason.is_pod_fault() => {
                self.enter(FunctionState::Pending);
                self.observed.waiting = Some((&trouble.cause).into());
            }
            WorkloadState::Waiting(trouble) => {
                self.observed.waiting = self.tell(FunctionState::Pending, &trouble.cause)
            }
            WorkloadState::Down(trouble) => self.observed.unready = self.tell(FunctionState::Pending, &trouble.cause),
            WorkloadState::Stalled(trouble) => {
                self.observed.failure = self.tell(FunctionState::Stalled, &trouble.cause)
            }
        }
    }

    /// Whoever suspends a Function has taken it in hand, so it counts as that whatever its pods do.
    fn enter(&mut self, state: FunctionState) {
        if self.state != FunctionState::Suspended {
            self.state = state;
        }
    }

    /// Enters `state` with an event, and gives the cause for the status.
    fn tell(&mut self, state: FunctionState, cause: &Cause) -> Option<fnsmith_sdk::Cause> {
        self.enter(state);
        let cause = bounded(cause);
        let for_status = (&cause).into();
        let is_intended = state == FunctionState::Suspended
            || matches!(cause.reason, Reason::TakeoverPending | Reason::CorrectionPending);
        self.events.push(Event { level: if is_intended { Level::Normal } else { Level::Warning }, cause });
        Some(for_status)
    }
}

fn bounded(cause: &Cause) -> Cause {
    Cause::new(cause.reason.clone(), clipped(&printable(&cause.message), MAX_MESSAGE_BYTES))
}

/// The causes of a Function's last report, so that each gets an event only when it is new.
#[derive(Default)]
pub struct Announced(Option<Vec<LocalHash>>);

impl Announced {
    /// Whether this process has reported on the Function before.
    pub fn has_reported(&self) -> bool {
        self.0.is_some()
    }

    /// Takes one event between two reports, and gives it if it is news.
    pub fn add(&mut self, event: Event) -> Option<Event> {
        let known = self.0.get_or_insert_default();
        let is_news = !known.contains(&event.identity());
        known.extend(is_news.then(|| event.identity()));
        is_news.then_some(event)
    }

    /// Takes the events of a report, and gives those that are news.
    pub fn news(&mut self, mut events: Vec<Event>, status_is_unchanged: bool) -> Vec<Event> {
        let earlier = self.0.replace(events.iter().map(Event::identity).collect());
        match earlier {
            Some(earlier) => events.retain(|event| !earlier.contains(&event.identity())),
            // After a restart, an unchanged status shows that the last process has sent these.
            None if status_is_unchanged => events.clear(),
            None => {}
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_object::text;

    use super::*;
    use crate::health::Trouble;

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
        let report = Report::of(&outcome, None, std::iter::repeat_n("w".to_owned(), 99)).unwrap();
        let message = report.observed.failure.unwrap().message;
        assert!(message.starts_with("\\u{1b}é") && message.len() <= MAX_MESSAGE_BYTES, "{message}");
        assert_eq!((report.state, report.events.len()), (FunctionState::Stalled, 1 + MAX_WARNINGS));
    }

    /// `Ready`, `Stalled` and `Reconciling`; the reason of `Ready`; the metrics' state; the events' reasons.
    fn told(outcome: &Outcome, workloads: Option<WorkloadState>) -> String {
        let report = Report::of(outcome, workloads.as_ref(), std::iter::empty()).unwrap();
        let conditions = report.observed.conditions(0);
        let [ready, stalled, reconciling] = [0, 2, 3].map(|index| text(&conditions[index]["status"]));
        let events: Vec<_> = report.events.iter().map(|event| event.cause.reason.to_string()).collect();
        let reason = text(&conditions[0]["reason"]);
        format!("{ready} {stalled} {reconciling} {reason} {:?} [{}]", report.state, events.join(" "))
    }

    #[test]
    fn ready_is_true_only_when_the_spec_is_applied_and_its_pods_are_there() {
        use WorkloadState::*;
        let cause = |reason: &str| Cause::new(reason.into(), "");
        let trouble = |reason: &str| Trouble { cause: cause(reason), detail: None };
        let (applied, suspended) = (Outcome::Applied, Outcome::Suspended(cause("Suspended")));
        let drifted = Outcome::Drifted(cause("DriftDetected"));
        let changed = Outcome::SuspendedWithChanges(cause("Suspended"));
        let waiting = Outcome::Waiting(cause("SecretMissing"));
        for (outcome, workloads, expected) in [
            (&applied, Some(Available), "True False False Applied Ready []"),
            (&applied, Some(Idle), "True False False Idle Ready []"),
            (&applied, Some(Waiting(trouble("Progressing"))), "Unknown False True Progressing Pending []"),
            (&applied, Some(Waiting(trouble("MountFailed"))), "Unknown False True MountFailed Pending [MountFailed]"),
            (&applied, Some(Stalled(trouble("MountFailed"))), "False True False MountFailed Stalled [MountFailed]"),
            (&applied, Some(Down(trouble("MountFailed"))), "False False False MountFailed Pending [MountFailed]"),
            (&drifted, Some(Available), "True False False DriftDetected Drifted [DriftDetected]"),
            (&drifted, Some(Waiting(trouble("Progressing"))), "Unknown False True Progressing Pending [DriftDetected]"),
            (&suspended, Some(Available), "True False False Suspended Suspended [Suspended]"),
            (
                &suspended,
                Some(Stalled(trouble("OutOfMemory"))),
                "False True False OutOfMemory Suspended [Suspended OutOfMemory]",
            ),
            (&changed, None, "False False False Suspended Suspended [Suspended]"),
            (&waiting, None, "Unknown False True SecretMissing Pending [SecretMissing]"),
        ] {
            assert_eq!(told(outcome, workloads), expected);
        }
    }

    #[test]
    fn a_fault_of_pods_is_announced_once_whatever_its_message() {
        let [first, second] =
            ["code 1", "code 2"].map(|message| vec![Event::warning(Reason::ContainerCrashed, message)]);
        let mut announced = Announced::default();
        assert_eq!(announced.news(first.clone(), false), first);
        assert_eq!(announced.news(second, false), []);
    }
}
