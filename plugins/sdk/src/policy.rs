use serde::{Deserialize, Serialize};

use crate::Diagnostic;

/// What follows when a Function breaks a rule, the mildest first.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// Only reports and metrics show it.
    Audit,
    /// Its owner is told.
    Warn,
    /// It is refused.
    Deny,
}

/// One rule of a policy's config. With it, reports and metrics also show a rule that nothing breaks.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// As in [`Diagnostic::rule`].
    pub name: String,
    /// The most that may follow.
    pub action: Action,
    /// All that the config has, whether they have ended or not.
    #[serde(default)]
    pub exceptions: Vec<Exception>,
}

impl Rule {
    /// A rule with no exceptions.
    pub fn new(name: &str, action: Action) -> Self {
        Self { name: name.into(), action, exceptions: Vec::new() }
    }
}

/// Leave to break a rule, for a time.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Exception {
    /// The namespace that it is for, if it is not for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The Function that it is for, if it is not for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its end, as its author wrote it.
    pub until: String,
    /// The first moment at which it no longer holds, in RFC 3339.
    pub ends: String,
    /// Why it was granted.
    pub reason: String,
}

impl Exception {
    /// An exception for every Function.
    pub fn new(until: &str, ends: &str, reason: &str) -> Self {
        Self { namespace: None, name: None, until: until.into(), ends: ends.into(), reason: reason.into() }
    }
}

/// A broken rule that has no effect on the Function. See [`Step::audit`](crate::Step::audit).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// What is broken. Its severity does not count.
    pub diagnostic: Diagnostic,
    /// The exception that allows it, if it is not only audited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<Exception>,
}
