//! Ends a finding with the fields that have led to it, and who set each, so that an owner is not blamed for a plugin.

use fnsmith_object::path::{Path, Segment};
use fnsmith_sdk::{Diagnostic, ResourceField, pod_template};
use serde_json::Value;

use crate::{output::keyed, rendered::Rendered};

const LEAD: &str = "; because of ";
/// Each costs a walk through the trace.
const MAX_CAUSES: usize = 20;
/// A condition's message has little room.
const NAMED: usize = 3;
const POD_SPECS: [&str; 2] = ["spec.template.spec.", "spec.jobTemplate.spec.template.spec."];

struct Cause {
    field: ResourceField,
    is_set: bool,
    is_by_renderer: bool,
}

/// Does nothing for a diagnostic with no causes.
pub(crate) fn add(diagnostic: &mut Diagnostic, rendered: &Rendered) {
    let fields = std::mem::take(&mut diagnostic.causes).into_iter().take(MAX_CAUSES);
    let mut causes: Vec<_> = fields.filter_map(|field| Cause::find(field, rendered)).collect();
    // What the Function's owner has not done is the news.
    causes.sort_by_key(|cause| (cause.is_by_renderer, !cause.is_set));
    causes.truncate(NAMED);
    if let Some(last) = rendered.trace.last().filter(|_| !causes.is_empty()) {
        let workloads = last.resources.iter().filter(|(name, _)| pod_template(&last.value(name)).is_some());
        let has_one_workload = workloads.count() == 1;
        let phrases: Vec<_> = causes.iter().map(|cause| cause.in_words(has_one_workload)).collect();
        diagnostic.message = format!("{}{LEAD}{}", diagnostic.message, phrases.join(", and "));
    }
    diagnostic.causes = causes.into_iter().map(|cause| cause.field).collect();
}

/// A rule's finding with only what the rule itself has said.
pub fn without_blame(diagnostic: &Diagnostic) -> Diagnostic {
    let mut plain = diagnostic.clone();
    if let Some(end) = plain.message.rfind(LEAD).filter(|_| !plain.causes.is_empty()) {
        plain.message.truncate(end);
    }
    plain.field = plain.field.filter(|_| plain.rule.is_none());
    plain
}

impl Cause {
    fn find(mut field: ResourceField, rendered: &Rendered) -> Option<Self> {
        let last = rendered.trace.last()?;
        let name = last.name_of(&field)?;
        let resource = last.value(name);
        let path = keyed(&field.path.parse().ok()?, &resource);
        if is_in_missing_item(&path, &resource) {
            return None;
        }
        let position = rendered.last_to_shape(name, &path)?;
        (field.path, field.plugin) = (path.to_string(), Some(rendered.trace[position].plugin.clone()));
        Some(Self { field, is_set: path.get(&resource).is_some(), is_by_renderer: position == 0 })
    }

    fn in_words(&self, has_one_workload: bool) -> String {
        let ResourceField { kind, name, path, plugin, .. } = &self.field;
        let plugin = plugin.as_deref().unwrap_or_default();
        let in_pod = POD_SPECS.iter().find_map(|pod_spec| path.strip_prefix(pod_spec));
        let place = match in_pod {
            Some(path) if has_one_workload => format!("`{path}`"),
            _ => format!("`{}` of {kind} `{name}`", in_pod.unwrap_or(path)),
        };
        match (self.is_set, self.is_by_renderer) {
            (true, false) => format!("{place}, set by the plugin `{plugin}`"),
            (false, false) => format!("{place}, left unset by the plugin `{plugin}`"),
            (true, true) => format!("{place}, rendered from the Function by `{plugin}`"),
            (false, true) => format!("{place}, which nothing sets"),
        }
    }
}

/// Such an item is the API server's own, as the volume of a service account's token is.
fn is_in_missing_item(path: &Path, resource: &Value) -> bool {
    let last_item = path.0.iter().rposition(|segment| matches!(segment, Segment::Item { .. }));
    last_item.is_some_and(|end| Path(path.0[..=end].into()).get(resource).is_none())
}
