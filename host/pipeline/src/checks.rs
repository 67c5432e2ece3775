//! What the host demands of every step's output, which it does not trust.

use fnsmith_object::{
    GroupKind,
    compare::differences,
    path::{Path, Segment},
};
use fnsmith_sdk::{Diagnostic, names};
use serde::Deserialize;
use serde_json::Value;

/// A resource's kind and name.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Name {
    pub(crate) kind: GroupKind,
    pub(crate) name: String,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} `{}`", self.kind.kind, self.name)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    api_version: String,
    kind: String,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: Option<String>,
}

/// Checks a written resource without building it in memory, which only the last step's output needs.
pub(crate) fn admit(json: &str, namespace: &str, is_allowed: impl Fn(&GroupKind) -> bool) -> Result<Name, Diagnostic> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("the plugin's output is invalid: {cause}"))
            .help("each resource is a JSON object with apiVersion, kind and metadata.name")
    };
    if !json.trim_start().starts_with('{') {
        return Err(invalid(&"a resource is no object"));
    }
    let Header { api_version, kind, metadata } = serde_json::from_str(json).map_err(|error| invalid(&error))?;
    let name = Name { kind: GroupKind::new(&api_version, &kind), name: metadata.name };
    if !is_allowed(&name.kind) {
        let error = Diagnostic::error(format!("{name} is of a kind that is not allowed"));
        return Err(error.help(format!("to allow it, pass `--allow-kind {}`", name.kind)));
    }
    let version = api_version.split_once('/').map_or(&*api_version, |(_, version)| version);
    names::dns_label(version).map_err(|_| invalid(&format_args!("`{api_version}` is no apiVersion")))?;
    names::object_name(&name.name)
        .map_err(|rule| Diagnostic::error(format!("{name} has an invalid name")).help(rule))?;
    match metadata.namespace {
        Some(other) if !other.is_empty() && other != namespace => {
            let error =
                Diagnostic::error(format!("{name} is in the namespace `{other}`, and the Function in `{namespace}`"));
            Err(error.help("leave the namespace out"))
        }
        _ => Ok(name),
    }
}

/// Refuses a change that `writes` does not list. A side is missing when the resource was added or removed.
pub(crate) fn within_writes(
    writes: &[Path],
    name: &Name,
    old: Option<&str>,
    new: Option<&str>,
) -> Result<(), Diagnostic> {
    let kind = &name.kind.kind;
    if old == new || writes.iter().any(|path| path.0 == [Segment::Key(kind.clone())]) {
        return Ok(());
    }
    let (Some(old), Some(new)) = (old, new) else {
        let verb = if old.is_none() { "added" } else { "removed" };
        return Err(Diagnostic::error(format!("the plugin {verb} {name}, which `writes` does not allow"))
            .help(format!("add `{kind}` to `writes`")));
    };
    let [old, new] = [old, new].map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
    let mut changed = differences(&old, &new).into_iter().map(|difference| difference.path);
    let is_listed = |change: &Path| writes.iter().any(|allowed| allowed.covers(change));
    match changed.find(|change| !is_listed(change) && !in_usual_template(change).is_some_and(|usual| is_listed(&usual)))
    {
        Some(change) => {
            let error =
                Diagnostic::error(format!("the plugin changed `{change}` of {name}, which is outside its `writes`"));
            Err(error.help("add that path to `writes`, or leave the field alone"))
        }
        None => Ok(()),
    }
}

/// For a path into a CronJob's pod template, the same place in any other workload's.
fn in_usual_template(path: &Path) -> Option<Path> {
    let template = Path::default().key("spec").key("jobTemplate").key("spec").key("template");
    path.0.starts_with(&template.0).then(|| Path(path.0[2..].into()))
}
