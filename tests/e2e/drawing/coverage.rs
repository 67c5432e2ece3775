//! How much of the schemas a run has reached.

use std::collections::{BTreeMap, BTreeSet};

use fnsmith_object::{Object, clipped, items};
use serde_json::Value;

use super::Server;

/// The fields that were drawn and accepted.
#[derive(Default)]
pub(crate) struct Coverage(BTreeSet<String>);

/// A pod spec is the same in every kind, and so is a container in every list, so their fields count once.
fn name(path: &[&str]) -> String {
    let in_pod = path.windows(2).position(|pair| pair == ["template", "spec"]).map(|start| &path[start + 2..]);
    match in_pod {
        Some(["containers" | "initContainers", rest @ ..]) => [&["Container"], rest].concat().join("."),
        Some(rest) => [&["PodSpec"], rest].concat().join("."),
        None => path.join("."),
    }
}

impl Coverage {
    pub(crate) fn note(&mut self, object: &Value) {
        self.note_below(&[object.kind()], object);
    }

    fn note_below(&mut self, path: &[&str], value: &Value) {
        self.0.insert(name(path));
        items(value).iter().for_each(|item| self.note_below(path, item));
        for (key, field) in value.as_object().into_iter().flatten() {
            self.note_below(&[path, &[key.as_str()]].concat(), field);
        }
    }

    pub(crate) fn print(&self, server: &Server, kinds: &[&str]) {
        let mut groups: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for kind in kinds {
            server.each_field(&[kind], server.schema_of(kind), &mut |path, _| {
                let is_ours_to_set = ["metadata", "labels", "annotations"].contains(&path[path.len() - 1]);
                // No template may have ephemeral containers.
                if (is_ours_to_set || !path.contains(&"metadata")) && !path.contains(&"ephemeralContainers") {
                    let name = name(path);
                    groups.entry(name.split('.').next().unwrap().into()).or_default().insert(name);
                }
            });
        }
        for (group, all) in groups {
            let missed: Vec<_> = all.difference(&self.0).collect();
            eprintln!("{group}: {} of {} fields were drawn and accepted", all.len() - missed.len(), all.len());
            eprintln!("  missed: {}", clipped(&format!("{missed:?}"), 1000));
        }
    }
}
