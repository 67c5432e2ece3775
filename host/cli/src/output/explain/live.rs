//! Who has set each line of a live child, and what a pod has that its template lacks.

use fnsmith_object::{Object, Workload, compare::differences, items, path::Path};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{Setters, setters};
use fnsmith_sdk::Schema;
use serde_json::{Value, json};

use super::{
    Explanation,
    blame::{Blame, HOST, Removal, history},
    lines::{self, Author, Line},
};
use crate::output::visible::visible;

/// A default, or the doing of admission. The server records neither.
const SERVER: &str = "(server)";
/// fnsmith wrote it from a render that is not the present one.
const EARLIER: &str = "(earlier)";
/// The server keeps no record of who has removed a field.
const SOMEBODY: &str = "(somebody)";
const TEMPLATE: &str = "(template)";
/// It makes a pod, and so holds all that admission has added to it.
const POD_MAKER: &str = "kube-controller-manager";

impl<'a> Explanation<'a> {
    /// `is_applied` is whether the children were written from `rendered`.
    pub(crate) fn of_child(rendered: &'a Rendered, live: &'a Value, is_applied: bool, only: &Path) -> Self {
        let last_version = || rendered.trace.last().map(|last| last.version_of(live)).unwrap_or_default();
        let resource = rendered.resources.iter().find(|resource| resource.id().key() == live.id().key());
        let resource = resource.cloned().unwrap_or_else(last_version);
        let (blame, mut removals) = history(rendered, &resource, only);
        let (wanted, shown) = (visible(&resource), visible(live));
        for lost in differences(&wanted, &shown).into_iter().filter(|lost| lost.new.is_none() && is_applied) {
            if only.meets(&lost.path) && !lost.old.is_some_and(is_left_out_by_server) {
                removals.push(Removal { set_by: blame.plugin_at(&lost.path), path: lost.path, plugin: SOMEBODY });
            }
        }
        let mut lines = lines::all(&shown, &blame.after(&wanted, &shown, SERVER, Schema::of(live)));
        lines::keep(&mut lines, |line| only.covers(&line.path));
        for line in &mut lines {
            line.author = author(line, &setters(live, &line.path), is_applied);
            if live.id().is_secret() {
                line.overrode.clear();
            }
        }
        Self { id: live.id(), remark: "", lines, removals, only: only.clone(), rendered }
    }

    /// Only what differs from the workload's template. `only` starts at the pod.
    pub(crate) fn of_pod(rendered: &'a Rendered, workload: Workload<'_>, pod: &'a Value, only: &Path) -> Self {
        let own_part = |object: &Value| {
            let mut part = json!({"apiVersion": "v1", "kind": "Pod", "spec": object.spec()});
            fnsmith_sdk::merge(
                &mut part,
                &json!({"metadata": {"labels": object.labels(), "annotations": object.annotations()}}),
            );
            part
        };
        let (template, shown) = (own_part(workload.template), own_part(pod));
        let schema = Schema::of(&shown);
        let blame =
            Blame::default().after(&Value::Null, &template, TEMPLATE, schema).after(&template, &shown, SERVER, schema);
        let mut lines = lines::all(&shown, &blame);
        lines::keep(&mut lines, |line| line.author == Author::Plugin(SERVER) && only.covers(&line.path));
        for line in lines.iter_mut().filter(|line| line.author == Author::Plugin(SERVER)) {
            let other = setters(pod, &line.path).others.into_iter().find(|manager| *manager != POD_MAKER);
            line.author = other.map_or(line.author, Author::Manager);
        }
        let remark = match workload.is_observed() && workload.pods().old() == 0 {
            true => ", where it differs from that template",
            false => ", where it differs from that template; it may be from an earlier one",
        };
        Self { id: pod.id(), remark, lines, removals: Vec::new(), only: only.clone(), rendered }
    }
}

/// `line` has the plugin that has rendered its value, or the server if none has.
fn author<'a>(line: &Line<'a>, setters: &Setters<'a>, is_applied: bool) -> Author<'a> {
    let is_as_rendered = line.author != Author::Plugin(SERVER);
    // A map or a list is everybody's who has a field in it.
    if is_as_rendered && (setters.is_ours || line.leaf.is_none()) {
        return line.author;
    }
    match setters.others.first() {
        Some(manager) => Author::Manager(manager),
        None if is_as_rendered || !setters.is_ours => line.author,
        // The operator sends the live count back.
        None if line.path.to_string() == "spec.replicas" => Author::Plugin(HOST),
        None if is_applied => line.author,
        None => Author::Plugin(EARLIER),
    }
}

fn is_left_out_by_server(value: &Value) -> bool {
    let is_empty_map = value.as_object().is_some_and(|map| map.is_empty());
    let is_empty_list = value.is_array() && items(value).is_empty();
    is_empty_map || is_empty_list || value.is_null() || *value == false || *value == 0 || *value == ""
}
