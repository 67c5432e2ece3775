//! The annotations with which a Function's owner steers the operator.

use fnsmith_object::{Cause, Object, Reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const SUSPEND_ANNOTATION: &str = "fnsmith.dev/suspend";
const DRIFT_ANNOTATION: &str = "fnsmith.dev/drift";
/// On an object that plugins look up: with `"false"`, its changes reach all Functions at once.
pub const STAGING_ANNOTATION: &str = "fnsmith.dev/staging";

/// Any value but "false" suspends: during an incident, a reason is as good as "true".
pub fn suspension(function: &Value) -> Option<Cause> {
    let value = function.annotation(SUSPEND_ANNOTATION).filter(|value| *value != "false")?;
    let message = format!("{SUSPEND_ANNOTATION} is `{value}`, so nothing is applied or repaired; remove it to resume");
    Some(Cause::new(Reason::Suspended, message))
}

/// Takes away the annotations by which an owner could stop repairs, and gives a warning for each.
pub fn remove_overrides(function: &mut Value) -> Vec<String> {
    let overrides = [
        (SUSPEND_ANNOTATION, suspension(function).is_some()),
        (DRIFT_ANNOTATION, function.annotation(DRIFT_ANNOTATION).is_some()),
    ];
    let Some(Value::Object(annotations)) = function.pointer_mut("/metadata/annotations") else { return Vec::new() };
    let mut warnings = Vec::new();
    for (key, _) in overrides.into_iter().filter(|(_, is_set)| *is_set) {
        annotations.remove(key);
        warnings.push(format!("{key} is ignored, since the operator runs with --no-owner-overrides"));
    }
    warnings
}

/// What to do when somebody else changes a child.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DriftMode {
    Repair,
    Report,
}

impl DriftMode {
    /// The mode that the Function asks for in place of the operator's.
    pub fn of(function: &Value) -> Option<Self> {
        function.annotation(DRIFT_ANNOTATION)?.parse().ok()
    }

    /// A warning, if the Function asks for a mode that does not exist.
    pub fn misspelling(function: &Value) -> Option<String> {
        let mode = function.annotation(DRIFT_ANNOTATION).filter(|_| Self::of(function).is_none())?;
        Some(format!("{DRIFT_ANNOTATION}: `{mode}` is no mode, so it is ignored; write `report` or `repair`"))
    }
}
