//! What the API server would refuse of the files' own names and labels. Only the children get a dry run.

use fnsmith_object::{Object, text};
use fnsmith_sdk::{Diagnostic, field, names};

use crate::{
    exit::Exit,
    input::{fleet::Fleet, locator::Locator},
    output::reporter::Reporter,
};

pub(super) fn check(files: &Fleet<'_>, reporter: &mut Reporter) {
    let mut locator = Locator::default();
    for manifest in &files.functions {
        let function = manifest.value();
        let mut faults = vec![(function.name(), "name", "metadata.name".into(), names::object_name(function.name()))];
        for (key, value) in function.labels().as_object().into_iter().flatten() {
            let place = field("metadata.labels", key);
            faults.push((key, "label key", place.clone(), names::label_key(key)));
            faults.push((text(value), "label value", place, names::label_value(text(value))));
        }
        for (written, what, place, checked) in faults {
            if let Err(rule) = checked {
                let error = Diagnostic::error(format!("`{written}` is no valid {what}")).at(place).help(rule);
                reporter.report(&locator.place(manifest, error.into()), Exit::Unusable);
            }
        }
    }
}
