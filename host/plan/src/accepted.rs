//! A Function's children as they were last accepted. While it is refused, they are repaired toward that.

use fnsmith_object::{Object, ObjectRef, sha256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{change::applied_hash, fields, plan::Plan};

/// On each ConfigMap that holds an [`Accepted`]. The annotation of the same name holds its [`Note`].
pub const ACCEPTED_LABEL: &str = "fnsmith.dev/accepted";

/// Later releases read this as JSON.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Accepted {
    /// The Function's.
    pub uid: String,
    /// As they were rendered.
    pub resources: Vec<Value>,
    /// The applied hash of each, as it was written.
    pub hashes: Vec<String>,
}

/// What can be known of a saved [`Accepted`] without reading it.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct Note {
    pub function: ObjectRef,
    /// The operator that has saved it.
    pub operator: String,
    pub digest: String,
}

impl Accepted {
    /// Names what was written. Two renders that write the same have the same digest, so it is saved only once.
    pub fn digest(hashes: &[String]) -> String {
        sha256(hashes.join(" ").as_bytes())[..20].into()
    }

    /// Without the children that are written from a newer render already.
    pub fn without(&self, newer: &[Value]) -> Self {
        let is_older = |resource: &&Value| newer.iter().all(|other| other.id().key() != resource.id().key());
        let resources = self.resources.iter().filter(is_older).cloned().collect();
        Self { uid: self.uid.clone(), resources, hashes: self.hashes.clone() }
    }

    /// Whether fnsmith has since written something else to a child of `plan`, which is a plan of these resources.
    /// A repair would then take it back to an older state.
    pub fn is_outdated(&self, plan: &Plan<'_>) -> bool {
        // The plan's hash differs from the saved one once another shard has the Function.
        let known = [&self.hashes[..], &plan.applied_hashes()].concat();
        let mut live = plan.children().filter_map(|child| child.live.as_ref());
        live.any(|live| fields::apply_is_complete(live) && !known.iter().any(|hash| hash == applied_hash(live)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        Decision, DriftMode, Facts, History,
        samples::{applied, deployment, drifted, plan, service, start},
    };

    fn accepted() -> Accepted {
        let resources = vec![deployment("f", "good"), service("f")];
        Accepted { uid: "1".into(), hashes: plan(&resources, &[]).applied_hashes(), resources }
    }

    #[test]
    fn only_a_later_write_of_our_own_outdates_it() {
        let accepted = accepted();
        let mut replaced = applied(&deployment("f", "by hand"));
        replaced["metadata"]["managedFields"] = json!([]);
        for (live, is_outdated) in [
            (vec![], false),
            (vec![drifted(&accepted.resources[0])], false),
            (vec![replaced], false),
            (vec![applied(&deployment("f", "newer"))], true),
        ] {
            assert_eq!(accepted.is_outdated(&plan(&accepted.resources, &live)), is_outdated, "{live:?}");
        }
    }

    #[test]
    fn a_write_of_the_same_resources_under_other_marks_does_not() {
        let accepted = Accepted { hashes: vec!["of another shard".into(); 2], ..accepted() };
        assert!(!accepted.is_outdated(&plan(&accepted.resources, &[applied(&accepted.resources[0])])));
    }

    #[test]
    fn its_digest_is_the_same_before_and_after_the_write() {
        let Accepted { resources, hashes, .. } = accepted();
        let live: Vec<_> = resources.iter().map(applied).collect();
        assert_eq!(plan(&resources, &live).applied_hashes(), hashes);
        assert_ne!(Accepted::digest(&plan(&resources[..1], &live).applied_hashes()), Accepted::digest(&hashes));
    }

    #[test]
    fn a_child_that_went_while_no_operator_ran_is_a_repair_and_nothing_is_pruned() {
        let accepted = accepted();
        let mut plan = plan(&accepted.resources, &[applied(&accepted.resources[0])]);
        plan.only_repair();
        assert!(!plan.prunes(&service("other")));
        let mut history = History::default();
        history.recall(&plan, &accepted.hashes);
        let facts =
            Facts { drift_mode: DriftMode::Repair, is_new_in_backlog: false, authors: &|_, _| None, now: start() };
        assert!(matches!(history.decide(&plan, &facts), Decision::Write(writes) if writes.steps.len() == 1));
        assert_eq!(history.wrote_all(start()), ["Service f was deleted (wanted by what was last accepted)"]);
    }
}
