//! What a Function is rendered with, and how one is moved to something else.

use std::{fmt, sync::Arc};

use fnsmith_object::{Object, ObjectRef};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::marks::MOVED_ANNOTATION;

/// A Function's name, shared between the tables that hold it.
pub type Key = Arc<ObjectRef>;

/// Names all that decides a Function's children, besides the Function itself. The machine only compares these
/// names. A revision's is the SHA-256 of its manifest.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Placement(Arc<str>);

impl Placement {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

/// As people see it.
impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get(..12).unwrap_or(&self.0))
    }
}

/// What a moved Function's pods say about its new placement.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It was healthy, so its pods are evidence. It uses the budget until it is healthy again.
    Witness,
    /// It was a witness, and is sent back unwell. The way back is not over until it is healthy, but it uses the
    /// budget until the deadline at most.
    Casualty,
    /// It served, but not well. It is no evidence, and uses the budget until the deadline at most.
    Bystander,
    /// It was scaled to zero, and is a witness from when it wants pods.
    Sleeper,
    /// It had no available pod yet, and is a witness from when it has one. Until then only a pod that runs is evidence.
    Latecomer,
    /// It is no evidence, and uses no budget.
    Excused,
}

impl Role {
    /// Whether it is moved within the budget.
    pub fn is_paced(self) -> bool {
        self.must_recover() || self == Self::Bystander
    }

    /// Whether it was healthy before the rollout, so that it must be so again.
    pub(super) fn must_recover(self) -> bool {
        matches!(self, Self::Witness | Self::Casualty)
    }
}

/// One move of a Function. The write that carries it out leaves this on the children, outside any pod template.
/// So a new leader knows who is in flight, and the saved state need not list them.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Mark {
    pub to: Placement,
    pub at: Timestamp,
    /// The Function's. Any other shows that its owner has edited it since.
    pub generation: i64,
    pub role: Role,
    /// The halted or aborted placement that it goes back from. This outlives the saved state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Placement>,
    /// The children that failed before the move, each as `KIND/NAME`. They are no evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<String>,
}

/// A write that is no move: the Function has changed, or something that its plugins look up.
pub(crate) struct Edit<'a> {
    pub(crate) on: &'a Placement,
    pub(crate) generation: i64,
    pub(crate) changes_workload: bool,
    /// It wanted no pod before.
    pub(crate) was_idle: bool,
}

impl Mark {
    pub(super) fn new(to: Placement, at: Timestamp, generation: i64, role: Role) -> Self {
        Self { to, at, generation, role, withdrawn: None, failing: Vec::new() }
    }

    /// The newest on any of a Function's children.
    pub fn of<'a>(children: impl IntoIterator<Item = &'a Value>) -> Option<Self> {
        let texts = children.into_iter().filter_map(|child| child.annotation(MOVED_ANNOTATION));
        let marks = texts.filter_map(|text| serde_json::from_str::<Self>(text).ok());
        marks.max_by_key(|mark| (mark.at, mark.generation, mark.role == Role::Excused))
    }

    /// The mark that an edit leaves, so that the next leader knows whether the Function is still evidence.
    pub(crate) fn after(edit: &Edit<'_>, earlier: Option<Self>, now: Timestamp) -> Option<Self> {
        let Edit { on, generation, .. } = *edit;
        let own = earlier.clone().filter(|mark| mark.to == *on);
        let has_no_pod_yet = own.as_ref().is_none_or(|mark| matches!(mark.role, Role::Sleeper | Role::Latecomer));
        if !edit.changes_workload || edit.was_idle && has_no_pod_yet {
            return own.map(|mark| Self { generation, ..mark });
        }
        // The record of a halt stays, with its time.
        let (at, withdrawn) =
            earlier.filter(|mark| mark.withdrawn.is_some()).map_or((now, None), |mark| (mark.at, mark.withdrawn));
        Some(Self { withdrawn, ..Self::new(on.clone(), at, generation, Role::Excused) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_newest_readable_mark_counts() {
        let marked = |text: &str| json!({"metadata": {"annotations": {"fnsmith.dev/moved": text}}});
        let children = [
            marked(r#"{"to":"a","at":"2026-01-01T00:00:00Z","generation":1,"role":"witness"}"#),
            marked(r#"{"to":"b","at":"2026-01-02T00:00:00Z","generation":2,"role":"excused","withdrawn":"a"}"#),
            marked("{"),
        ];
        let mark = Mark::of(&children).unwrap();
        assert_eq!((mark.to.name(), mark.generation, mark.withdrawn), ("b", 2, Some(Placement::new("a"))));
    }

    #[test]
    fn an_edit_excuses_a_function_only_if_it_may_replace_pods() {
        use Role::*;
        let (on, [before, now]) = (Placement::new("a"), [1, 2].map(|second| Timestamp::from_second(second).unwrap()));
        let mark = |role, at, generation| Mark::new(on.clone(), at, generation, role);
        for (earlier, changes_workload, was_idle, expected) in [
            (Some(Witness), true, false, Some((Excused, now))),
            (Some(Witness), true, true, Some((Excused, now))),
            (Some(Witness), false, false, Some((Witness, before))),
            (Some(Sleeper), true, true, Some((Sleeper, before))),
            (Some(Sleeper), true, false, Some((Excused, now))),
            (None, true, false, Some((Excused, now))),
            (None, true, true, None),
        ] {
            let edit = Edit { on: &on, generation: 2, changes_workload, was_idle };
            let left = Mark::after(&edit, earlier.map(|role| mark(role, before, 1)), now);
            assert_eq!(left, expected.map(|(role, at)| mark(role, at, 2)), "{earlier:?} {changes_workload} {was_idle}");
        }

        let halted = Mark { withdrawn: Some(Placement::new("b")), ..mark(Casualty, before, 1) };
        let edit = Edit { on: &on, generation: 1, changes_workload: true, was_idle: false };
        assert_eq!(Mark::after(&edit, Some(halted.clone()), now), Some(Mark { role: Excused, ..halted }));
    }
}
