use serde::{Deserialize, Serialize};

use crate::{Description, Diagnostic, LookupRule, Rule};

/// What a plugin has to say of a config that loads. The host shows it to whoever wrote that config.
///
/// ```
/// use fnsmith_sdk::{Diagnostic, FieldRead, Review, Subject};
///
/// let mut review = Review::default();
/// review.warnings.push(Diagnostic::warning("this list is empty").at("zones"));
/// review.reads.push(FieldRead::new(Subject::Container, ["securityContext", "privileged"], "rules[0]"));
/// ```
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Review {
    /// The field of each is a path in the config.
    pub warnings: Vec<Diagnostic>,
    /// The fields that the config names. The host warns of those that their kind does not have.
    pub reads: Vec<FieldRead>,
    /// A policy's rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// The lookups that this config needs. A built-in is granted them, and another plugin needs them in `lookups`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<LookupRule>,
    /// What the plugin is with this config, in place of its own description. A schema in it is checked as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Description>,
}

/// A field of an object that a config names.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldRead {
    /// Where the path starts.
    pub of: Subject,
    /// The keys that lead to the field, with [`ITEMS`](Self::ITEMS) for a list's items.
    pub path: Vec<String>,
    /// The place in the config that names it.
    pub field: String,
}

impl FieldRead {
    /// Stands for every item of a list, or every value of a map.
    pub const ITEMS: &str = "*";

    /// The config names `path` of `of` at the place `field`.
    pub fn new(of: Subject, path: impl IntoIterator<Item = impl Into<String>>, field: &str) -> Self {
        Self { of, path: path.into_iter().map(Into::into).collect(), field: field.into() }
    }
}

/// What a [`FieldRead`] reads from.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Subject {
    /// The Function.
    Function,
    /// A container.
    Container,
    /// A resource with a pod template.
    Workload,
    /// A resource of any kind.
    Resource,
    /// An object of this kind, such as `Service`.
    Kind(String),
}
