//! What the checks look at.

use fnsmith_cluster::Resource;
use fnsmith_object::{Cause, Object};
use fnsmith_pipeline::{AllowedKinds, Pipeline, Rendered, Resolver};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use crate::input::remote::Remote;

pub(super) struct Subject<'a> {
    pub(super) remote: &'a Remote,
    pub(super) operator_namespace: &'a str,
    pub(super) pipeline: &'a Pipeline,
    pub(super) allowed: &'a AllowedKinds,
    pub(super) resolver: &'a dyn Resolver,
    /// Empty for all.
    pub(super) namespace: &'a str,
    /// A warning for each kind that is missing from `functions`.
    pub(super) unlisted: Vec<Diagnostic>,
    /// The Function kinds that the cluster serves.
    pub(super) kinds: Vec<Resource>,
    pub(super) functions: Vec<Value>,
    /// For each of `functions`.
    pub(super) rendered: Vec<Rendered>,
    /// False when one Function was named.
    pub(super) is_whole_fleet: bool,
}

impl Subject<'_> {
    pub(super) fn renders(&self) -> impl Iterator<Item = (&Value, &Rendered)> {
        self.functions.iter().zip(&self.rendered)
    }

    /// With its kind, if a Function may well have the same name.
    pub(super) fn name_of(&self, function: &Value) -> String {
        let is_companion = self.pipeline.catalogue().is_companion(&function.group_kind());
        if is_companion { function.id().to_string() } else { function.id().qualified_name() }
    }

    /// Why the Function's status says that it is stalled, if it does.
    pub(super) fn stall(&self, function: &Value) -> Option<Cause> {
        self.pipeline.family(&function.group_kind()).stall(function)
    }
}
