//! How one Function would fare.

use fnsmith_object::{Cause, ObjectRef, path::Path};
use fnsmith_plan::rollout::StageName;
use serde_json::Value;

use super::subject::Subject;

pub(crate) struct FunctionOutlook {
    pub(crate) function: ObjectRef,
    /// `None` if there are no stages.
    pub(crate) stage: Option<StageName>,
    pub(crate) outlook: Outlook,
    pub(crate) new_warnings: Vec<String>,
    pub(crate) ended_warnings: Vec<String>,
}

pub(crate) enum Outlook {
    Refused(Refusal),
    Suspended,
    /// It is going away, or its namespace is.
    Deleting,
    /// No operator of this installation writes its children, for this cause.
    Unserved(String),
    /// Nothing is written until a child that is being deleted has gone.
    Waiting(Cause),
    /// Something that this Function needs could not be read or tried, for this cause.
    Unanswered(String),
    Changes(Changes),
}

pub(crate) struct Refusal {
    pub(crate) cause: Cause,
    /// It is refused for this cause without the change, too.
    pub(crate) is_old: bool,
    /// Preflight would then keep the change from every Function.
    pub(crate) blocks_rollout: bool,
    /// What brings its children back to what was last accepted.
    pub(crate) repairs: Changes,
}

impl Refusal {
    pub(super) fn new(cause: Cause, blocks_rollout: bool) -> Self {
        Self { cause, is_old: false, blocks_rollout, repairs: Changes::default() }
    }
}

impl From<Cause> for Outlook {
    fn from(cause: Cause) -> Self {
        Self::Refused(Refusal::new(cause, false))
    }
}

#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) children: Vec<ChildChange>,
    pub(crate) restarts: bool,
    /// Why a rollout would not make these changes, although an edit of the Function would.
    pub(super) loss: Option<Cause>,
    /// The children that are Functions.
    pub(super) parts: Vec<Subject>,
    pub(super) new_templates: Vec<NewTemplate>,
    /// `None` if there is no new template.
    pub(super) pods: Option<PodCheck>,
    /// What the operator would warn of, and no plugin does.
    pub(super) warnings: Vec<String>,
}

/// A child that gets a new pod template.
pub(super) struct NewTemplate {
    /// As the server would store it.
    pub(super) workload: Value,
    /// The live one, if it has no pod to lose.
    pub(super) without_pods: Option<Value>,
}

/// What the server says to a Function's new pods, from best to worst.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum PodCheck {
    Admitted,
    /// It has no pods, and the server refuses its present ones for the same cause.
    RefusedAlready(String),
    Unchecked(String),
    /// The server keeps failing, as it will when the pods are made.
    Unanswered(String),
    Refused(String),
}

pub(crate) struct ChildChange {
    pub(crate) id: ObjectRef,
    pub(crate) effect: Effect,
}

pub(crate) enum Effect {
    Create(Value),
    Change { is_takeover: bool, fields: Vec<FieldChange> },
    Prune,
}

pub(crate) struct FieldChange {
    pub(crate) path: Path,
    pub(crate) old: Option<Value>,
    pub(crate) new: Option<Value>,
}

impl FunctionOutlook {
    pub(super) fn new(function: ObjectRef, outlook: Outlook) -> Self {
        Self { function, stage: None, outlook, new_warnings: Vec::new(), ended_warnings: Vec::new() }
    }

    /// For when it fares otherwise than it would by itself.
    pub(super) fn replace(&mut self, outlook: Outlook) {
        *self = Self { stage: self.stage.take(), ..Self::new(self.function.clone(), outlook) };
    }

    /// What is written for it.
    pub(super) fn changes(&self) -> Option<&Changes> {
        match &self.outlook {
            Outlook::Changes(changes) | Outlook::Refused(Refusal { repairs: changes, .. }) => Some(changes),
            _ => None,
        }
    }

    pub(super) fn changes_mut(&mut self) -> Option<&mut Changes> {
        if let Outlook::Changes(changes) = &mut self.outlook { Some(changes) } else { None }
    }

    /// Those that may quote the Function.
    pub(super) fn messages_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let own = match &mut self.outlook {
            Outlook::Refused(refusal) => Some(&mut refusal.cause.message),
            Outlook::Changes(Changes { pods: Some(PodCheck::Refused(cause)), .. }) => Some(cause),
            _ => None,
        };
        own.into_iter().chain(&mut self.new_warnings).chain(&mut self.ended_warnings)
    }

    pub(super) fn restarts(&self) -> bool {
        self.changes().is_some_and(|changes| changes.restarts)
    }

    pub(super) fn pruned(&self) -> impl Iterator<Item = &ObjectRef> {
        let children = self.changes().into_iter().flat_map(|changes| &changes.children);
        children.filter(|child| matches!(child.effect, Effect::Prune)).map(|child| &child.id)
    }
}
