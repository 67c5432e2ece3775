//! Finds the objects of a family's API group that no plugin renders or reads. Their own controller has been stopped.

use fnsmith_object::{GroupKind, ObjectRef, is_typo};
use fnsmith_sdk::{Diagnostic, LookupRule};

use crate::{entry::Entry, pipeline::Pipeline};

/// The warning for such an object. `None` for one that is served, or of another group.
pub fn why_unserved(pipeline: &Pipeline, object: &ObjectRef) -> Option<Diagnostic> {
    let (kind, groups) = (object.group_kind(), pipeline.catalogue().groups());
    if groups.contains(&object.api_version) {
        let warning = Diagnostic::warning(format!("nothing serves {object}: its apiVersion has no version"));
        return Some(warning.at("apiVersion").help("add `/` and the version"));
    }
    if !groups.contains(&kind.group) || pipeline.renders(&kind) {
        return None;
    }
    let mut rules = wanted_lookups(pipeline, &kind.group);
    rules.retain(|rule| GroupKind::new(&rule.api_version, &rule.kind) == kind);
    if rules.iter().any(|rule| reads(rule, object)) {
        return None;
    }
    let (cause, help) = if rules.is_empty() {
        (format!("no plugin renders the kind `{kind}`"), "keep its own controller running, or add a render plugin")
    } else {
        let names: Vec<_> = rules.iter().map(in_words).collect();
        (
            format!("plugins read only {}, as `{}`", names.join(" and "), rules[0].api_version),
            "rename or move it, or name it in the plugin's config",
        )
    };
    Some(Diagnostic::warning(format!("nothing serves {object}: {cause}")).help(help))
}

/// Whether an object that is named like a Function is another project's, and not one of ours with a misspelt group.
pub fn is_foreign(pipeline: &Pipeline, object: &ObjectRef) -> bool {
    let kind = object.group_kind();
    if pipeline.renders(&kind) || !kind.group.contains('.') {
        return false;
    }
    let labels: Vec<_> = kind.group.split('.').collect();
    // The `openfaas` of `openfaas.com`.
    let names_family =
        |group: &String| group.rsplit('.').nth(1).is_some_and(|name| labels.iter().any(|label| is_typo(label, name)));
    let mut rendered = pipeline.function_kinds().into_iter().map(|known| GroupKind::new(&known.api_version, "").group);
    !pipeline.catalogue().groups().iter().any(names_family) && !rendered.any(|group| is_typo(&group, &kind.group))
}

/// What the user's plugins and the group's default steps look up.
fn wanted_lookups(pipeline: &Pipeline, group: &str) -> Vec<LookupRule> {
    let is_for_group = |entry: &Entry| entry.settings.matching.kinds.iter().flatten().any(|kind| kind.group == group);
    let steps = pipeline.load_steps(|entry| !entry.is_default || is_for_group(entry) && !pipeline.is_replaced(entry));
    let mut rules = Vec::new();
    for (entry, loaded) in steps {
        let wanted = loaded.iter().flat_map(|loaded| loaded.description.lookups.iter().chain(&loaded.review.lookups));
        let grants = entry.settings.lookups.iter().flatten();
        let granted = grants.map(|grant| LookupRule::new(&grant.api_version, &grant.kind));
        for rule in wanted.cloned().chain(granted) {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
    }
    rules
}

/// An object with no namespace may be applied anywhere.
fn reads(rule: &LookupRule, object: &ObjectRef) -> bool {
    let is_in = |namespace: &String| namespace == "*" || object.namespace.is_empty() || *namespace == object.namespace;
    let is_named = |name: &String| *name == object.name && rule.api_version == object.api_version;
    rule.name.as_ref().is_none_or(is_named) && rule.namespace.as_ref().is_none_or(is_in)
}

fn in_words(rule: &LookupRule) -> String {
    let name = rule.name.as_ref().map_or("those".into(), |name| format!("`{name}`"));
    match rule.namespace.as_deref() {
        None => format!("{name} in a Function's namespace"),
        Some("*") => name,
        Some(namespace) => format!("{name} in `{namespace}`"),
    }
}
