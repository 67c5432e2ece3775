//! Functions that have swapped the names of their children. Each would wait for ever for the other to let go.

use fnsmith_object::{Object, ObjectKey, Treatment, Workload};
use fnsmith_sdk::merge;
use serde_json::Value;

use crate::{marks::TAKEN_FROM_ANNOTATION, services::selects};

/// What one Function wants, and what it has.
#[derive(Clone, Copy)]
pub struct Holdings<'a> {
    pub uid: &'a str,
    pub rendered: &'a [Value],
    pub children: &'a [Value],
}

impl Holdings<'_> {
    fn wants(&self, object: &Value) -> bool {
        self.rendered.iter().any(|resource| resource.id().key() == object.id().key())
    }

    fn needs(&self, object: &Value) -> bool {
        let mut needed = self.rendered.iter().filter(|resource| !Treatment::Optional.applies_to(resource));
        needed.any(|resource| resource.id().key() == object.id().key())
    }

    /// Whether it waits for a child of `other`, or has taken one already.
    fn follows(&self, other: &Self) -> bool {
        other.children.iter().any(|child| self.needs(child))
            || self.children.iter().any(|child| child.annotation(TAKEN_FROM_ANNOTATION) == Some(other.uid))
    }

    /// A workload that is taken keeps its selector, so its pods keep those labels.
    fn can_serve_from(&self, live: &Value) -> bool {
        let rendered = self.rendered.iter().find(|resource| resource.id().key() == live.id().key());
        let Some(wanted) = rendered.and_then(Workload::of) else { return true };
        let mut kept = wanted.object.clone();
        if let Some(labels) = live.spec()["selector"].get("matchLabels") {
            merge(&mut kept["spec"]["template"]["metadata"]["labels"], labels);
        }
        let loses_pods = |service: &Value| {
            selects(service, wanted) && !Workload::of(&kept).is_some_and(|kept| selects(service, kept))
        };
        !self.rendered.iter().any(loses_pods)
    }
}

/// The children of `others`, among which `own` may be, that `own` may take as they are: their Function has given them up, and wants one of
/// ours in turn, or does so by way of further Functions. A Function that only renames a child deletes it by itself.
pub fn swapped(own: &Holdings<'_>, others: &[Holdings<'_>]) -> Vec<ObjectKey> {
    let mut circle = vec![own];
    while let Some(next) = others.iter().find(|other| {
        circle.iter().all(|known| known.uid != other.uid) && circle.iter().any(|known| other.follows(known))
    }) {
        circle.push(next);
    }
    let mut free = Vec::new();
    for other in &circle[1..] {
        let wanted: Vec<_> = other.children.iter().filter(|child| own.needs(child)).collect();
        if wanted.iter().all(|child| !other.wants(child) && own.can_serve_from(child)) {
            free.extend(wanted.iter().map(|child| child.id().key()));
        }
    }
    free
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{deployment, service};

    /// Each Function has a uid, the name that it wants, the name that it has, and whom it has taken that from.
    fn may_take(functions: &[(&str, &str, &str, &str)]) -> bool {
        let objects = functions.iter().map(|(_, wants, has, from)| {
            let mut child = service(has);
            child["metadata"]["annotations"] = json!({TAKEN_FROM_ANNOTATION: from});
            ([service(wants)], [child])
        });
        let objects: Vec<_> = objects.collect();
        let pairs = functions.iter().zip(&objects);
        let all: Vec<_> =
            pairs.map(|(function, (rendered, children))| Holdings { uid: function.0, rendered, children }).collect();
        !swapped(&all[0], &all[1..]).is_empty()
    }

    #[test]
    fn a_child_is_taken_only_from_a_function_that_waits_in_the_same_circle() {
        assert!(may_take(&[("a", "y", "x", ""), ("b", "x", "y", "")]));
        assert!(may_take(&[("a", "y", "x", ""), ("b", "z", "y", ""), ("c", "x", "z", "")]));
        assert!(may_take(&[("a", "y", "", ""), ("b", "x", "y", "a")]), "the other has had its turn");
        assert!(!may_take(&[("a", "y", "x", ""), ("b", "y", "y", "")]), "the other still wants it");
        assert!(!may_take(&[("a", "y", "x", ""), ("b", "z", "y", "")]), "the other only renames it");
    }

    #[test]
    fn no_workload_is_taken_whose_selector_would_cut_its_pods_off() {
        for (key, expected) in [("name", 1), ("owner", 0)] {
            let workload = |name: &str, owner: &str| {
                let (mut workload, labels) = (deployment(name, "a"), json!({"name": name, "owner": owner}));
                merge(
                    &mut workload["spec"],
                    &json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}),
                );
                workload
            };
            let mut front = service("front");
            front["spec"]["selector"] = json!({key: if key == "name" { "y" } else { "a" }});
            let own = Holdings { uid: "a", rendered: &[workload("y", "a"), front], children: &[workload("x", "a")] };
            let other = Holdings { uid: "b", rendered: &[workload("x", "b")], children: &[workload("y", "b")] };
            assert_eq!(swapped(&own, &[other]).len(), expected, "{key}");
        }
    }
}
