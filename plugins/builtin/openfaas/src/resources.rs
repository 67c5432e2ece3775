//! CPU and memory.

use fnsmith_sdk::{Diagnostic, Step, Value, json, quantity};

use crate::spec::Spec;

pub(crate) fn set(container: &mut Value, spec: &Spec, step: &mut Step) {
    let (limits, requests) = (&spec.limits, &spec.requests);
    for (resource, limit, request) in
        [("cpu", &limits.cpu, &requests.cpu), ("memory", &limits.memory, &requests.memory)]
    {
        let [most, least] = [("limits", limit), ("requests", request)].map(|(side, text)| {
            let amount = amount(side, resource, text, step)?;
            container["resources"][side][resource] = json!(text);
            Some(amount)
        });
        if most.is_some() && least > most {
            let error = Diagnostic::error(format!("the request `{request}` is above the limit `{limit}`"));
            step.report(error.at(format!("spec.requests.{resource}")).help("lower the request or raise the limit"));
        }
    }
}

fn amount(side: &str, resource: &str, text: &str, step: &mut Step) -> Option<i128> {
    if text.is_empty() {
        return None;
    }
    let at = format!("spec.{side}.{resource}");
    let Some(millis) = quantity::millis(text).filter(|millis| *millis >= 0) else {
        let examples = if resource == "cpu" { "`500m` or `2`" } else { "`128Mi` or `1G`" };
        step.report(
            Diagnostic::error(format!("`{text}` is no amount of {resource}"))
                .at(at)
                .help(format!("write it like {examples}")),
        );
        return None;
    };
    if let Some(number) = text.strip_suffix('m').filter(|_| resource == "memory") {
        let warning = Diagnostic::warning(format!("`{text}` means {number} thousandths of a byte")).at(at);
        step.report(warning.help(format!("for megabytes, write `{number}Mi`")));
    }
    Some(millis)
}
