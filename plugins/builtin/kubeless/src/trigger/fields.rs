//! Reads a trigger's spec and collects its faults, so that they are all told at once.

use fnsmith_sdk::{Diagnostic, Result, Severity, Step, Value, field};

use crate::spec::{Object, unknown_fields};

#[derive(Default)]
pub(super) struct Fields {
    spec: Value,
    pub(super) findings: Vec<Diagnostic>,
}

impl Fields {
    pub(super) fn read(step: &Step, known: &[&str]) -> Result<Self> {
        let spec = step.function.spec::<Object>()?;
        Ok(Self { findings: unknown_fields(&spec, known), spec: spec.into() })
    }

    pub(super) fn value(&self, key: &str) -> &Value {
        &self.spec[key]
    }

    /// It is empty if the field is unset, which is also how the Kubeless CLI writes that.
    pub(super) fn text(&mut self, key: &str) -> String {
        let value = self.value(key).clone();
        if !value.is_null() && !value.is_string() {
            self.refuse(key, format!("`{value}` is no string"), "write it as text, in quotes");
        }
        value.as_str().unwrap_or_default().into()
    }

    /// `None` after a refusal.
    pub(super) fn required_text(&mut self, key: &str, remedy: &str) -> Option<String> {
        if self.value(key).is_null() || self.value(key) == "" {
            self.refuse(key, "this field is required", remedy);
        }
        Some(self.text(key)).filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&mut self, key: &str) -> bool {
        let value = self.value(key).clone();
        if !value.is_null() && !value.is_boolean() {
            self.refuse(key, format!("`{value}` is no boolean"), "write true or false, without quotes");
        }
        value == true
    }

    pub(super) fn refuse(&mut self, key: &str, cause: impl Into<String>, remedy: &str) {
        self.report(Diagnostic::error(cause).at(field("spec", key)).help(remedy));
    }

    pub(super) fn warn(&mut self, key: &str, cause: impl Into<String>, remedy: &str) {
        self.report(Diagnostic::warning(cause).at(field("spec", key)).help(remedy));
    }

    pub(super) fn report(&mut self, finding: Diagnostic) {
        self.findings.push(finding);
    }

    /// Reports all findings, and adds the trigger's `child` unless one of them is an error.
    pub(super) fn finish(self, step: &mut Step, child: Value) {
        if self.findings.iter().all(|finding| finding.severity == Severity::Warning) {
            step.add(child);
        }
        self.findings.into_iter().for_each(|finding| step.report(finding));
    }
}
