//! Who wants a child.

use fnsmith_object::{Object, ObjectKey};
use serde_json::Value;

use crate::{
    adoption::Adoption,
    marks::{OPERATOR_ANNOTATION, SHARD_ANNOTATION},
};

/// Field managers that stand for a person at a terminal. A trailing `*` matches any ending.
const DEFAULT_EDITORS: [&str; 4] = ["kubectl*", "before-first-apply", "oc", "k9s"];

/// The field managers whose additions count as drift: the usual ones, and `extra`.
pub fn editors(extra: &[String]) -> Vec<String> {
    DEFAULT_EDITORS.into_iter().map(String::from).chain(extra.iter().cloned()).collect()
}

/// A Function, and the operator that acts for it.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// With all its metadata.
    pub function: &'a Value,
    /// The operator's `NAMESPACE/INSTANCE`. `None` stands for whichever operator manages each child now.
    pub identity: Option<&'a str>,
    /// The operator's `--selector`.
    pub selector: Option<&'a str>,
    pub editors: &'a [String],
    pub adoption: Adoption,
    /// The children of other Functions that it gets by a [swap](crate::swapped).
    pub swapped: &'a [ObjectKey],
    /// Whether the Lease of this name, in the operator's own namespace, is held.
    pub is_running: &'a (dyn Fn(&str) -> bool + Sync),
}

impl<'a> Claim<'a> {
    /// For a command that forecasts what the running operator would do.
    pub fn of_any_operator(function: &'a Value, editors: &'a [String]) -> Self {
        let adoption = Adoption::default();
        Self { function, identity: None, selector: None, editors, adoption, swapped: &[], is_running: &|_| false }
    }

    pub(crate) fn identity_for<'b>(&'b self, live: Option<&'b Value>) -> &'b str {
        self.identity.or_else(|| live?.annotation(OPERATOR_ANNOTATION)).unwrap_or("fnsmith/fnsmith")
    }

    pub(crate) fn selector_for<'b>(&'b self, live: Option<&'b Value>) -> Option<&'b str> {
        match self.identity {
            Some(_) => self.selector,
            None => live?.annotation(SHARD_ANNOTATION),
        }
    }
}
