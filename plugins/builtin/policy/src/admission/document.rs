//! The parts of a ValidatingAdmissionPolicy and of its bindings, under Kubernetes's names.

use fnsmith_cel::{Expression, Variable};
use fnsmith_sdk::{Action, Value};
use serde::{Deserialize, Serialize};

use super::matching::MatchResources;

/// A policy, joined with all that belongs to it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Policy {
    pub(super) name: String,
    pub(super) spec: Spec,
    pub(super) bindings: Vec<Binding>,
    /// Those of its params that came with it. Others are looked up.
    pub(super) params: Vec<Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) match_constraints: MatchResources,
    #[serde(default)]
    pub(super) match_conditions: Vec<MatchCondition>,
    pub(super) param_kind: Option<ParamKind>,
    #[serde(default, skip_serializing)]
    pub(super) variables: Vec<Variable>,
    #[serde(default)]
    pub(super) validations: Vec<Validation>,
    #[serde(default)]
    pub(super) audit_annotations: Vec<AuditAnnotation>,
    #[serde(default)]
    pub(super) failure_policy: FailurePolicy,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MatchCondition {
    name: String,
    pub(super) expression: Expression,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ParamKind {
    pub(super) api_version: String,
    pub(super) kind: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Validation {
    pub(super) expression: Expression,
    #[serde(default)]
    pub(super) message: String,
    pub(super) message_expression: Option<Expression>,
    /// Only the HTTP status of the server's refusal.
    reason: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct AuditAnnotation {
    key: String,
    pub(super) value_expression: Expression,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(super) enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Binding {
    pub(super) policy_name: String,
    pub(super) param_ref: Option<ParamRef>,
    #[serde(default)]
    pub(super) match_resources: MatchResources,
    pub(super) validation_actions: Vec<ValidationAction>,
}

impl Binding {
    /// The most that follows from a validation that fails.
    pub(super) fn action(&self) -> Action {
        let action = |action: &ValidationAction| match action {
            ValidationAction::Deny => Action::Deny,
            ValidationAction::Warn => Action::Warn,
            ValidationAction::Audit => Action::Audit,
        };
        self.validation_actions.iter().map(action).max().unwrap_or(Action::Deny)
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub(super) enum ValidationAction {
    Deny,
    Warn,
    Audit,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ParamRef {
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) namespace: String,
    pub(super) selector: Option<Value>,
    #[serde(default)]
    pub(super) parameter_not_found_action: NotFoundAction,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(super) enum NotFoundAction {
    #[default]
    Deny,
    Allow,
}
