use std::{
    fmt,
    num::{NonZeroU16, NonZeroU32},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The result of anything that can refuse a Function.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Whether a [`Diagnostic`] stops the Function.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing of the Function is written.
    Error,
    /// The Function is deployed, and its owner told.
    Warning,
}

/// A message for whoever wrote the Function: the place, the cause and the remedy.
///
/// ```
/// use fnsmith_sdk::Diagnostic;
///
/// let refusal = Diagnostic::error("the tag `latest` can change").at("spec.image").help("pin a version");
/// assert_eq!(refusal.to_string(), "spec.image: the tag `latest` can change; pin a version");
/// ```
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What is wrong, with the offending value.
    pub message: String,
    /// The path of the field in the Function, or in the config while that is checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Box<str>>,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<Box<str>>,
    /// One CamelCase word for the condition and the event, such as `SecretMissing`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    /// Set by [`about`](Self::about).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Box<ResourceField>>,
    /// The name of the policy's rule that it comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Box<str>>,
    /// Added by [`because_of`](Self::because_of).
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub causes: Box<[ResourceField]>,
    /// Set by [`in_program`](Self::in_program).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<NonZeroU32>,
    /// Set by [`in_program`](Self::in_program).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<NonZeroU16>,
}

/// A field of one of a step's resources.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceField {
    /// The resource's kind.
    pub kind: String,
    /// The resource's name.
    pub name: String,
    /// Such as `spec.template.spec.containers[name=echo].image`.
    pub path: String,
    /// The plugin that set it, or that left it out. The host fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

impl ResourceField {
    fn new(resource: &Value, path: String) -> Self {
        let [kind, name] =
            [&resource["kind"], &resource["metadata"]["name"]].map(|part| part.as_str().unwrap_or_default().into());
        Self { kind, name, path, plugin: None }
    }
}

impl Diagnostic {
    /// Refuses the Function.
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            field: None,
            help: None,
            reason: None,
            about: None,
            rule: None,
            causes: Box::default(),
            line: None,
            column: None,
        }
    }

    /// Tells the Function's owner, and carries on.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Points at a field, such as `spec.constraints[0]`. See [`field`] for keys with dots.
    #[must_use]
    pub fn at(mut self, field: impl Into<Box<str>>) -> Self {
        self.field = Some(field.into());
        self
    }

    /// Adds the remedy.
    #[must_use]
    pub fn help(mut self, help: impl Into<Box<str>>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Names the field of a resource that the message ends on. The host adds which plugin set it.
    #[must_use]
    pub fn about(mut self, resource: &Value, path: impl Into<String>) -> Self {
        self.about = Some(ResourceField::new(resource, path.into()).into());
        self
    }

    /// Adds a field of a resource that has led to it. The host ends the message with these, and who set each.
    #[must_use]
    pub fn because_of(mut self, resource: &Value, path: impl Into<String>) -> Self {
        self.causes = self.causes.into_iter().chain([ResourceField::new(resource, path.into())]).collect();
        self
    }

    /// Points at a place in the config's [program](crate::Description::program), counted from 1. The host turns it
    /// into a place in the user's file.
    #[must_use]
    pub fn in_program(mut self, line: u32, column: u32) -> Self {
        self.line = NonZeroU32::new(line);
        self.column = u16::try_from(column).ok().and_then(NonZeroU16::new);
        self
    }

    /// Sets [`rule`](Self#structfield.rule), by which reports and metrics count it.
    #[must_use]
    pub fn rule(mut self, rule: &str) -> Self {
        self.rule = Some(rule.into());
        self
    }

    /// Sets [`reason`](Self#structfield.reason).
    #[must_use]
    pub fn reason(mut self, reason: &str) -> Self {
        self.reason = Some(reason.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = &self.field {
            write!(f, "{field}: ")?;
        }
        f.write_str(&self.message)?;
        match &self.help {
            Some(help) => write!(f, "; {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}

/// The path of `key` in the map at `parent`, quoted where it has to be.
///
/// ```
/// assert_eq!(fnsmith_sdk::field("spec.labels", "team"), "spec.labels.team");
/// assert_eq!(fnsmith_sdk::field("spec.labels", "a.b/c"), r#"spec.labels["a.b/c"]"#);
/// ```
pub fn field(parent: &str, key: &str) -> String {
    let plain = !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-');
    match (plain, parent.is_empty()) {
        (true, true) => key.into(),
        (true, false) => format!("{parent}.{key}"),
        (false, _) => format!("{parent}[{}]", Value::from(key)),
    }
}

/// Reads `value`, which lies at the path `at`, as a typed struct. An error points at the field.
///
/// ```
/// use fnsmith_sdk::{json, parse};
///
/// let error = parse::<Vec<String>>(&json!(["a", 1]), "spec.secrets").unwrap_err();
/// assert_eq!(error.field.as_deref(), Some("spec.secrets[1]"));
/// ```
pub fn parse<T: DeserializeOwned>(value: &Value, at: &str) -> Result<T> {
    use serde_path_to_error::Segment;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().iter().fold(at.to_owned(), |path, segment| match segment {
            Segment::Seq { index } => format!("{path}[{index}]"),
            Segment::Map { key } => field(&path, key),
            Segment::Enum { .. } | Segment::Unknown => path,
        });
        let diagnostic = Diagnostic::error(error.inner().to_string());
        if path.is_empty() { diagnostic } else { diagnostic.at(path) }
    })
}
