//! What an add-on's controller reports on a child that it serves.

use fnsmith_object::{Cause, Object, Reason, Workload, items, text};
use serde_json::Value;

/// The last two are those of Gateway API.
const CONDITIONS: [&str; 3] = ["Ready", "Accepted", "ResolvedRefs"];
/// Gateway API has conditions for each gateway of a route or a policy, and for each listener.
const LISTS_WITH_CONDITIONS: [&str; 3] = ["parents", "ancestors", "listeners"];

/// Why the child fails, if its status says so of its present spec. A workload is judged by its pods instead.
pub fn child_failure(child: &Value) -> Option<Cause> {
    let status = child.status();
    let is_current =
        |holder: &Value| holder["observedGeneration"].as_i64().is_none_or(|seen| Some(seen) >= child.generation());
    let holders = LISTS_WITH_CONDITIONS.iter().flat_map(|list| items(&status[list])).chain([status]);
    let failed = holders.flat_map(|holder| items(&holder["conditions"])).find(|condition| {
        condition["status"] == "False" && CONDITIONS.contains(&text(&condition["type"])) && is_current(condition)
    })?;
    if !is_current(status) || child.is_being_deleted() || Workload::of(child).is_some() {
        return None;
    }
    let words = [text(&failed["reason"]), text(&failed["message"])];
    let why: String = words.iter().filter(|word| !word.is_empty()).flat_map(|word| [": ", word]).collect();
    Some(Cause::new(Reason::ChildNotReady, format!("{} reports {}=False{why}", child.id(), text(&failed["type"]))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: Value) -> Option<String> {
        let child = json!({"kind": "Thing", "metadata": {"name": "a", "generation": 2}, "status": status});
        child_failure(&child).map(|cause| cause.message)
    }

    #[test]
    fn only_a_false_condition_about_the_present_spec_is_a_failure() {
        let with = |kind: &str, status: &str, seen: Option<i64>| json!({"conditions": [{"type": kind, "status": status, "observedGeneration": seen, "reason": "Why"}]});
        assert!(failure(with("Ready", "False", None)).unwrap().ends_with("reports Ready=False: Why"));
        assert!(
            failure(json!({"parents": [with("Accepted", "True", None), with("ResolvedRefs", "False", Some(2))]}))
                .is_some()
        );
        assert!(failure(json!({"ancestors": [with("Accepted", "False", None)]})).is_some());
        let mut outdated = with("Ready", "False", None);
        outdated["observedGeneration"] = 1.into();
        for status in [
            json!(null),
            json!({"conditions": "odd", "parents": [1]}),
            with("Ready", "Unknown", None),
            with("Active", "False", None),
            with("Ready", "False", Some(1)),
            outdated,
        ] {
            assert_eq!(failure(status.clone()), None, "{status}");
        }
    }
}
