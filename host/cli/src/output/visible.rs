//! What is shown of a child. The output may end up in a pull request, so a Secret's values never are.

use fnsmith_object::{Object, Treatment};
use fnsmith_pipeline::for_plugins;
use serde_json::{Value, json};

const HIDDEN: &str = "(hidden)";
const SECRET_SECTIONS: [&str; 2] = ["data", "stringData"];

/// The object less what the server, its controller and the operator keep for themselves.
pub(crate) fn visible(object: &Value) -> Value {
    let mut shown = object.clone();
    fnsmith_sdk::merge(&mut shown, &json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": null}}}));
    if object.id().is_secret() {
        // Plugins are shown less of a Secret than people are.
        shown["metadata"] = for_plugins(json!({"metadata": shown.metadata()}))["metadata"].take();
        for section in SECRET_SECTIONS {
            let values = shown.get_mut(section).and_then(Value::as_object_mut);
            values.into_iter().flatten().for_each(|(_, value)| *value = HIDDEN.into());
        }
    } else {
        shown = for_plugins(shown);
    }
    for treatment in Treatment::ALL.into_iter().filter(|treatment| treatment.applies_to(object)) {
        shown["metadata"]["annotations"][treatment.annotation()] = "true".into();
    }
    shown
}

/// The same for two versions of an object. A Secret's value that changes is shown to differ.
pub(crate) fn visible_pair(old: &Value, new: &Value) -> (Value, Value) {
    let mut shown = visible(new);
    let values = shown.get_mut("data").and_then(Value::as_object_mut).filter(|_| new.id().is_secret());
    for (key, value) in values.into_iter().flatten() {
        if old["data"].get(key).is_some_and(|earlier| *earlier != new["data"][key]) {
            *value = "(hidden, and another)".into();
        }
    }
    (visible(old), shown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_which_keys_change_and_no_value() {
        let secret = |data: Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "uid": "1"}, "data": data});
        let (old, new) =
            visible_pair(&secret(json!({"a": "MQ==", "b": "MQ=="})), &secret(json!({"a": "MQ==", "b": "Mg=="})));
        assert_eq!(old["data"], json!({"a": HIDDEN, "b": HIDDEN}));
        assert_eq!(new["data"], json!({"a": HIDDEN, "b": "(hidden, and another)"}));
        assert_eq!(new["metadata"], json!({"name": "s"}));
    }
}
