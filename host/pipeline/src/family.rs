//! What the host may know about a Function kind: only what its render plugins say.

use fnsmith_object::{Cause, Object, Reason, path::Path};
use fnsmith_sdk::Description;
use serde_json::{Map, Value};

/// The descriptions of the render plugins for one kind. The first that has an answer gives it.
pub struct Family<'a>(pub(crate) Vec<&'a Description>);

impl<'a> Family<'a> {
    pub(crate) fn default_namespace(&self) -> Option<&'a str> {
        self.0.iter().find_map(|renderer| renderer.default_namespace.as_deref())
    }

    /// The labels that `match.selector` sees: the Function's own, over those that it gives to its pods.
    pub(crate) fn labels(&self, function: &Value) -> Value {
        let path = self.0.iter().find_map(|renderer| renderer.pod_labels.as_deref());
        let path = path.unwrap_or(Description::DEFAULT_POD_LABELS).parse::<Path>().ok();
        let of_pods = path.and_then(|path| path.get(function));
        let mut labels = Map::new();
        for layer in of_pods.into_iter().chain([function.labels()]).filter_map(Value::as_object) {
            labels.extend(layer.clone());
        }
        labels.into()
    }

    /// Why the Function's status says that it is stalled, if it does.
    pub fn stall(&self, function: &Value) -> Option<Cause> {
        function.true_condition("Stalled").map(|stalled| self.cause_of(stalled))
    }

    /// Whether its conditions have a `reason` and a `message`, as other tools expect.
    pub fn has_standard_conditions(&self) -> bool {
        self.0.iter().all(|renderer| renderer.condition_keys.is_none())
    }

    /// The reason and message of one of a Function's conditions.
    pub fn cause_of(&self, condition: &Value) -> Cause {
        let keys = self.0.iter().find_map(|renderer| renderer.condition_keys.as_ref());
        let reason = condition["reason"].as_str().or_else(|| condition[&keys?.reason].as_str());
        let message = condition["message"].as_str().or_else(|| condition[&keys?.message].as_str());
        Cause::new(Reason::from(reason.unwrap_or_default()), message.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn silent() -> Description {
        Description::render("silent", "1")
    }

    #[test]
    fn a_renderer_that_says_nothing_leaves_the_answer_to_the_next() {
        let (silent, speaking) = (silent(), silent().with_default_namespace("functions"));
        assert_eq!(Family(vec![&silent]).default_namespace(), None);
        assert_eq!(Family(vec![&silent, &speaking]).default_namespace(), Some("functions"));
    }

    #[test]
    fn selectors_see_the_pod_labels_where_the_renderer_says_that_they_are() {
        let spec = json!({"labels": {"a": "usual", "b": "usual"}, "pod": {"labels": {"a": "nested", "b": "nested"}}});
        let function = json!({"metadata": {"labels": {"b": "own"}}, "spec": spec});
        assert_eq!(Family(vec![&silent()]).labels(&function), json!({"a": "usual", "b": "own"}));
        let nested = silent().with_pod_labels("spec.pod.labels");
        assert_eq!(Family(vec![&nested]).labels(&function), json!({"a": "nested", "b": "own"}));
    }

    #[test]
    fn a_stall_is_read_under_the_keys_that_the_renderer_names() {
        let function =
            json!({"status": {"conditions": {"Stalled": {"status": "True", "why": "Rejected", "text": "no"}}}});
        let renderer = silent().with_condition_keys("why", "text");
        assert_eq!(Family(vec![&renderer]).stall(&function), Some(Cause::new(Reason::Rejected, "no")));
    }
}
