//! Whether a Function's children are touched at all. The reconcile, preflight and `fnsmith diff` all ask here.

use fnsmith_object::{Cause, Object, Reason, printable};
use serde_json::Value;

use crate::{outcome::Outcome, owner_annotations::suspension};

const TOO_DEEP: &str = "the spec is nested past the limit of 127 levels; flatten it";

/// What the plugins have said about a Function.
pub struct PluginsSay<'a> {
    /// Why its children are to be left alone.
    pub suspend: Option<&'a str>,
    pub refusal: Option<Cause>,
}

/// The outcome for a Function that is not even rendered. With `is_partial`, some of it could not be read.
pub fn before_render(function: &Value, is_partial: bool) -> Option<Outcome> {
    if function.is_being_deleted() {
        return Some(Outcome::Gone);
    }
    if let Some(cause) = suspension(function) {
        return Some(Outcome::Suspended(cause));
    }
    is_partial.then(|| Outcome::Failed(Cause::new(Reason::InvalidFunction, TOO_DEEP)))
}

/// Whether the Function is neither suspended nor being deleted.
pub fn is_active(function: &Value) -> bool {
    before_render(function, false).is_none()
}

/// The outcome for a Function whose render is not applied. `owner_overrides` is whether an owner may stop repairs.
pub fn after_render(function: &Value, plugins: PluginsSay<'_>, owner_overrides: bool) -> Option<Outcome> {
    if let Some(outcome) = before_render(function, false) {
        return Some(outcome);
    }
    // Some renderers let an owner suspend a Function too, which must be no way around a rule.
    let may_suspend = owner_overrides || plugins.refusal.is_none();
    match plugins.suspend.filter(|_| may_suspend) {
        Some(why) => Some(Outcome::Suspended(Cause::new(Reason::Suspended, printable(why)))),
        None => plugins.refusal.map(Outcome::Failed),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn word(outcome: Option<Outcome>) -> &'static str {
        match outcome {
            None => "applied",
            Some(Outcome::Gone) => "gone",
            Some(Outcome::Suspended(_)) => "suspended",
            Some(_) => "refused",
        }
    }

    #[test]
    fn deletion_comes_before_suspension_and_that_before_a_refusal() {
        let plain = json!({"metadata": {}});
        let suspended = json!({"metadata": {"annotations": {"fnsmith.dev/suspend": "true"}}});
        let deleted = json!({"metadata": {"deletionTimestamp": "x", "annotations": suspended.annotations()}});
        for (function, suspend, is_refused, owner_overrides, expected) in [
            (&plain, None, false, true, "applied"),
            (&plain, None, true, true, "refused"),
            (&plain, Some("asked"), true, true, "suspended"),
            (&plain, Some("asked"), true, false, "refused"),
            (&plain, Some("asked"), false, false, "suspended"),
            (&suspended, None, true, true, "suspended"),
            (&deleted, Some("asked"), true, true, "gone"),
        ] {
            let refusal = is_refused.then(|| Cause::new(Reason::InvalidFunction, ""));
            assert_eq!(word(after_render(function, PluginsSay { suspend, refusal }, owner_overrides)), expected);
        }
        let partial = [&plain, &suspended, &deleted].map(|function| word(before_render(function, true)));
        assert_eq!(partial, ["refused", "suspended", "gone"]);
    }
}
