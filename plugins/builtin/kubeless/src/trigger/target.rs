//! The Function that a trigger calls.

use fnsmith_sdk::{Diagnostic, Lookup, Result, Step, Value, names};

use super::fields::Fields;
use crate::{API_VERSION, defaults, env::DEFAULT_TIMEOUT, items, service, spec::Spec};

pub(super) const FUNCTION_NAME: &str = "function-name";

/// Where the Function is not known, it is one that sets nothing.
pub(super) struct Target {
    pub(super) name: String,
    pub(super) labels: Value,
    /// The spec of its Service, as that is rendered.
    service: Value,
    spec: Spec,
}

impl Target {
    pub(super) fn find(step: &Step, fields: &mut Fields) -> Self {
        let name = fields.required_text(FUNCTION_NAME, "name a Function in the trigger's namespace");
        let function = name.as_deref().and_then(|name| look_up(step, name, fields)).unwrap_or_default();
        let name = name.unwrap_or_default();
        let spec = Spec::parse(function["spec"].as_object().cloned().unwrap_or_default());
        let spec = or_default(spec, &name, fields);
        let service = service::complete(&spec.service, &name);
        Self { name, labels: function["metadata"]["labels"].clone(), service, spec }
    }

    pub(super) fn selector(&self) -> &Value {
        &self.service["selector"]
    }

    pub(super) fn service_port(&self, fields: &mut Fields) -> i64 {
        let port = self.service["ports"][0]["port"].as_i64().filter(|port| (1..65536).contains(port));
        let fault = Diagnostic::error("this is no number from 1 to 65535").at("spec.service.ports[0].port");
        or_default(port.ok_or(fault), &self.name, fields)
    }

    /// The port for a caller that resolves the Service's name. That of a headless Service leads straight to the pods.
    pub(super) fn port_by_name(&self, configured: &Value, fields: &mut Fields) -> i64 {
        if self.service["clusterIP"] != "None" {
            return self.service_port(fields);
        }
        or_default(service::container_port(&self.service, &self.deployment(configured)), &self.name, fields)
    }

    /// The seconds that the runtime gives to one call. Without `spec.timeout`, the user may set its variable.
    pub(super) fn timeout(&self, configured: &Value, fields: &mut Fields) -> u32 {
        let deployment = self.deployment(configured);
        let env = items(&deployment["spec"]["template"]["spec"]["containers"][0]["env"]);
        let variable = env.iter().rfind(|variable| variable["name"] == "FUNC_TIMEOUT");
        let of_variable =
            variable.and_then(|variable| variable["value"].as_str()).filter(|text| seconds(text).is_some());
        let written = match self.spec.timeout.as_str() {
            "" => of_variable.unwrap_or(DEFAULT_TIMEOUT),
            given => given,
        };
        let fault = Diagnostic::error(format!("`{written}` is no whole number of seconds above 0")).at("spec.timeout");
        or_default(seconds(written).ok_or(fault), &self.name, fields)
    }

    fn deployment(&self, configured: &Value) -> Value {
        // The merge's warnings are told on the Function.
        let (deployment, _warnings) = defaults::fill(&self.spec.deployment, configured);
        deployment
    }
}

fn seconds(text: &str) -> Option<u32> {
    text.parse().ok().filter(|seconds| *seconds > 0)
}

fn look_up(step: &Step, name: &str, fields: &mut Fields) -> Option<Value> {
    if let Err(rule) = names::service_name(name) {
        fields.refuse(FUNCTION_NAME, format!("`{name}` cannot be the name of a Function"), rule);
        return None;
    }
    let namespace = step.function.namespace();
    read_answer(step.lookup(API_VERSION, "Function", namespace, name), namespace, name, fields)
}

fn read_answer(answer: Result<Lookup>, namespace: &str, name: &str, fields: &mut Fields) -> Option<Value> {
    match answer {
        Ok(Lookup::Found(function)) => return Some(function),
        Ok(Lookup::Absent) => {
            let error = Diagnostic::error(format!("there is no Function `{name}` in the namespace {namespace}"));
            let remedy = "create it, correct the name, or delete the trigger";
            fields.report(error.at("spec.function-name").help(remedy).reason("FunctionMissing"));
        }
        Ok(Lookup::Unknown) => fields.warn(
            FUNCTION_NAME,
            format!(
                "the Function `{name}` is not among the inputs, so it is taken to have the default port and timeout"
            ),
            "pass it along with the trigger",
        ),
        Err(denial) => fields.report(denial),
    }
    None
}

/// A fault in the Function `name` refuses the trigger, at the field that names the Function.
fn or_default<T: Default>(result: Result<T>, name: &str, fields: &mut Fields) -> T {
    result.unwrap_or_else(|fault| {
        let at = fault.field.as_deref().unwrap_or("spec");
        let cause = format!("the Function `{name}` has a fault at {at}: {}", fault.message);
        fields.refuse(FUNCTION_NAME, cause, "correct it in the Function");
        T::default()
    })
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Lookup, Severity};

    use super::{Fields, read_answer};

    #[test]
    fn a_function_that_is_not_among_the_inputs_is_only_warned_of() {
        let mut fields = Fields::default();
        assert_eq!(read_answer(Ok(Lookup::Unknown), "ns", "f", &mut fields), None);
        assert!(matches!(&fields.findings[..], [only] if only.severity == Severity::Warning));
    }
}
