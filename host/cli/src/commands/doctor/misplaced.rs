//! Plugin ConfigMaps in a namespace where no operator reads them.

use std::collections::BTreeSet;

use fnsmith_cluster::{ApiError, Collection, Filter};
use fnsmith_object::Object;
use fnsmith_pipeline::PLUGIN_SELECTOR;
use fnsmith_plan::rollout::STATE_SELECTOR;
use serde_json::Value;

use super::{report::Report, subject::Subject};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let home = subject.operator_namespace;
    let mut unread = Vec::new();
    for namespace in places(subject)? {
        let plugins = match list(subject, namespace, PLUGIN_SELECTOR) {
            Err(error) if error.is(403) => {
                unread.push(namespace);
                continue;
            }
            listed => listed?,
        };
        // Another installation keeps its rollout state beside its plugins.
        let states = list(subject, namespace, STATE_SELECTOR)?;
        let has_reader = |plugin: &&Value| {
            plugin.namespace() == home || states.iter().any(|state| state.namespace() == plugin.namespace())
        };
        for plugin in plugins.iter().filter(|plugin| !has_reader(plugin)) {
            let message =
                format!("the plugin {} has no effect: the operator reads only `{home}`", plugin.id().qualified_name());
            report.warn(message, format!("move its ConfigMap to `{home}`, or delete it"));
        }
    }
    if !unread.is_empty() {
        report.warn(format!("not checked: {}", unread.join(", ")), "run this as a user who may list ConfigMaps there");
    }
    report.else_ok("no plugin ConfigMap was found where no operator reads it");
    Ok(())
}

/// All namespaces, as `""`, if the question is about all and the user may ask. Else those where a plugin is most
/// likely to land by mistake.
fn places<'a>(subject: &'a Subject<'_>) -> Result<BTreeSet<&'a str>, ApiError> {
    if subject.is_whole_fleet && subject.namespace.is_empty() {
        match list(subject, "", STATE_SELECTOR) {
            Err(error) if error.is(403) => {}
            listed => return listed.map(|_| [""].into()),
        }
    }
    let likely = subject.functions.iter().map(Object::namespace).chain([subject.namespace, "default"]);
    Ok(likely.filter(|namespace| !namespace.is_empty()).collect())
}

fn list(Subject { remote, .. }: &Subject<'_>, namespace: &str, labels: &str) -> Result<Vec<Value>, ApiError> {
    let filter = Filter { only_metadata: true, ..Filter::labels(labels) };
    remote.wait(remote.api.list(&Collection::config_maps(namespace), filter))
}
