//! Where the renderer's value takes the place of the user's, a warning says so.

use fnsmith_sdk::{Diagnostic, Value, field};

pub(crate) const POD: &str = "spec.deployment.spec.template.spec";

pub(crate) struct Overrides(pub(crate) Vec<Diagnostic>);

impl Overrides {
    /// `why` ends the sentence "it is ignored, since".
    pub(crate) fn note(&mut self, at: &str, what: &str, why: &str) {
        self.warn(
            Diagnostic::warning(format!("{what} is ignored, since {why}"))
                .at(at)
                .help("remove it from the Function, or from kubeless-config"),
        );
    }

    pub(crate) fn warn(&mut self, warning: Diagnostic) {
        if !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    /// Sets `slot`, which is at `at` in the Function and may hold a value of the user's.
    pub(crate) fn force(&mut self, slot: &mut Value, value: Value, at: &str, why: &str) {
        if !slot.is_null() && *slot != value {
            self.note(at, &format!("the value {slot}"), why);
        }
        *slot = value;
    }

    /// The same for each entry of a map.
    pub(crate) fn force_each(&mut self, map: &mut Value, values: &Value, at: &str, why: &str) {
        for (key, value) in values.as_object().into_iter().flatten() {
            self.force(&mut map[key], value.clone(), &field(at, key), why);
        }
    }
}
