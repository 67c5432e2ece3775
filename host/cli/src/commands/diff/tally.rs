//! How many Functions fare in each way, and the exit code that follows.

use fnsmith_object::Reason;
use serde::Serialize;

use super::outlook::{FunctionOutlook, Outlook, PodCheck};
use crate::exit::Exit;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    functions: usize,
    changed: usize,
    restarted: usize,
    refused: usize,
    immutable: usize,
    refused_already: usize,
    pods_refused: usize,
    pods_unchecked: usize,
    newly_warned: usize,
    waiting: usize,
    suspended: usize,
    deleting: usize,
    unserved: usize,
    unanswered: usize,
    pub(super) blocks_rollout: bool,
}

impl Tally {
    pub(super) fn of(outlooks: &[FunctionOutlook]) -> Self {
        let mut tally = Self { functions: outlooks.len(), ..Self::default() };
        for function @ FunctionOutlook { outlook, new_warnings, .. } in outlooks {
            tally.changed += usize::from(function.changes().is_some_and(|changes| !changes.children.is_empty()));
            tally.restarted += usize::from(function.restarts());
            tally.newly_warned += usize::from(!new_warnings.is_empty());
            tally.blocks_rollout |= matches!(outlook, Outlook::Refused(refusal) if refusal.blocks_rollout);
            match outlook {
                Outlook::Refused(refusal) if refusal.is_old => tally.refused_already += 1,
                Outlook::Refused(refusal) if refusal.cause.reason == Reason::ImmutableField => tally.immutable += 1,
                Outlook::Refused(_) => tally.refused += 1,
                Outlook::Suspended => tally.suspended += 1,
                Outlook::Deleting => tally.deleting += 1,
                Outlook::Unserved(_) => tally.unserved += 1,
                Outlook::Waiting(_) => tally.waiting += 1,
                Outlook::Unanswered(_) => tally.unanswered += 1,
                Outlook::Changes(changes) => match changes.pods {
                    Some(PodCheck::Refused(_)) => tally.pods_refused += 1,
                    Some(PodCheck::RefusedAlready(_)) => tally.refused_already += 1,
                    Some(PodCheck::Unanswered(_)) => tally.unanswered += 1,
                    Some(PodCheck::Unchecked(_)) => tally.pods_unchecked += 1,
                    Some(PodCheck::Admitted) | None => {}
                },
            }
        }
        tally
    }

    /// As for `kubectl diff`.
    pub(super) fn exit(&self) -> Exit {
        if self.refused + self.immutable + self.pods_refused + self.unanswered > 0 {
            Exit::Unusable
        } else if self.changed + self.waiting > 0 {
            Exit::Refused
        } else {
            Exit::Done
        }
    }

    /// Whether there is something that `--strict` fails on.
    pub(super) fn has_doubts(&self) -> bool {
        self.newly_warned + self.pods_unchecked > 0
    }

    pub(super) fn sentence(&self) -> String {
        let Self { functions, changed, restarted, refused, immutable, .. } = self;
        let rare = [
            (self.pods_refused, "have pods that are refused"),
            (self.pods_unchecked, "have pods that were not checked"),
            (self.newly_warned, "have new warnings"),
            (self.refused_already, "stay refused"),
            (self.waiting, "wait"),
            (self.suspended, "are suspended"),
            (self.deleting, "are being deleted"),
            (self.unserved, "are not served"),
            (self.unanswered, "got no answer"),
        ];
        let rare: String =
            rare.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!(", {count} {words}")).collect();
        format!(
            "Of {functions} Functions, {changed} change, {restarted} restart pods, {refused} are refused, {immutable} hit an immutable field{rare}."
        )
    }
}
