//! Who may give an object that has no owner to a Function.
//!
//! A Function that has taken an object overwrites it, and deletes it in the end. So the right to write Functions must
//! not be enough to take what somebody else manages.

use fnsmith_object::{Object, Treatment};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const ADOPT_ANNOTATION: &str = "fnsmith.dev/adopt";

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Adoption {
    /// The Function's annotation is enough, unless a deployment tool marks the object as its own.
    #[default]
    Annotation,
    /// The object must name the Function.
    Consent,
    Never,
}

impl Adoption {
    /// The error is why `function` may not take `live`. It reads on from "already exists".
    pub(crate) fn allows(self, function: &Value, live: &Value) -> Result<(), String> {
        // Earlier controllers copied a Function's own annotation to its children.
        let consents = live.annotation(ADOPT_ANNOTATION).is_some_and(|name| name == function.name() && name != "true");
        let ask = || {
            let name = function.name();
            format!("rename one of them, or have somebody with rights on it annotate it with {ADOPT_ANNOTATION}={name}")
        };
        match (self, keeper(live)) {
            (Self::Never, _) => Err("and the operator runs with --adopt never; rename one of them".into()),
            _ if consents => Ok(()),
            (_, Some(keeper)) => Err(format!("and {keeper}; {}", ask())),
            (Self::Consent, None) => Err(format!("and has no owner; {}", ask())),
            (Self::Annotation, None) if function.annotation(ADOPT_ANNOTATION) == Some("true") => Ok(()),
            (Self::Annotation, None) => {
                Err(format!("and has no owner; to take it over, annotate the Function with {ADOPT_ANNOTATION}=true"))
            }
        }
    }
}

/// Who says that an object is theirs, though not by an owner reference.
fn keeper(live: &Value) -> Option<&'static str> {
    managing_tool(live).or(Treatment::Keep.applies_to(live).then_some("is kept for another Function"))
}

pub(crate) fn managing_tool(live: &Value) -> Option<&'static str> {
    let has = |key: &str| live.annotation(key).is_some() || live.labels().get(key).is_some();
    // By default, older releases of Argo CD set only a label that anybody uses.
    let is_argos = |entry: &Value| entry["manager"] == "argocd-controller";
    if has("kustomize.toolkit.fluxcd.io/name") || has("helm.toolkit.fluxcd.io/name") {
        Some("Flux manages it")
    } else if has("argocd.argoproj.io/tracking-id")
        || has("argocd.argoproj.io/instance")
        || live.managed_fields().iter().any(is_argos)
    {
        Some("Argo CD manages it")
    } else if has("meta.helm.sh/release-name") || live.labels()["app.kubernetes.io/managed-by"] == "Helm" {
        Some("Helm manages it")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Adoption::*, *};

    fn allowed(name: &str, asks: bool, metadata: &Value) -> [bool; 3] {
        let function = json!({"metadata": {"name": name, "annotations": {ADOPT_ANNOTATION: asks.to_string()}}});
        [Annotation, Consent, Never].map(|mode| mode.allows(&function, &json!({"metadata": metadata})).is_ok())
    }

    #[test]
    fn an_object_that_another_tool_manages_must_name_the_function_itself() {
        assert_eq!(allowed("f", false, &json!({})), [false; 3]);
        assert_eq!(allowed("f", true, &json!({})), [true, false, false]);
        for mut marks in [
            json!({"labels": {"app.kubernetes.io/managed-by": "Helm"}}),
            json!({"annotations": {"meta.helm.sh/release-name": "a"}}),
            json!({"annotations": {"argocd.argoproj.io/tracking-id": "a"}}),
            json!({"labels": {"argocd.argoproj.io/instance": "a"}}),
            json!({"managedFields": [{"manager": "argocd-controller"}]}),
            json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "a"}}),
            json!({"labels": {"helm.toolkit.fluxcd.io/name": "a"}}),
            json!({"annotations": {"fnsmith.dev/keep": "true"}}),
        ] {
            assert_eq!(allowed("f", true, &marks), [false; 3], "{marks}");
            for (consent, name, expected) in [("f", "f", true), ("g", "f", false), ("true", "true", false)] {
                marks["annotations"][ADOPT_ANNOTATION] = consent.into();
                assert_eq!(allowed(name, true, &marks), [expected, expected, false], "{marks}");
            }
        }
    }
}
