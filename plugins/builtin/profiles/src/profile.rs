//! How Profiles combine with each other, and with what the Function asks for itself.

use fnsmith_sdk::{Diagnostic, ItemId, Result, Schema, Value, Workload, json, list, merge, quantity};

const SPREAD: &str = "topologySpreadConstraints";
const REQUIRED_TERMS: &str = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

/// All of a Function's Profiles, as one.
#[derive(Default)]
pub(crate) struct Combined {
    /// Merged into the pod spec.
    pod: Value,
    spread: Vec<Value>,
    affinity: Option<Value>,
    resources: Value,
    strategy: Option<Value>,
}

impl Combined {
    /// Gives the merge's warnings.
    pub(crate) fn add(&mut self, name: &str, spec: &Value) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        let is_set = |value: &Value| !(value.is_null() || value == "" || *value == json!({}) || *value == json!([]));
        for (key, value) in spec.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)) {
            match (key.as_str(), value) {
                ("tolerations" | "runtimeClassName" | "dnsPolicy" | "dnsConfig" | "priorityClassName", _) => {
                    merge(&mut self.pod, &json!({key: value}));
                }
                ("podSecurityContext", _) => merge(&mut self.pod, &json!({"securityContext": value})),
                (SPREAD, Value::Array(_)) => {
                    // A merge into nothing joins the constraints that have the same keys.
                    let mut pod = Value::Null;
                    warnings = Schema::of(&pod).merge(&mut pod, &json!({SPREAD: value}));
                    add_spread(&mut self.spread, list(&mut pod[SPREAD]));
                }
                ("affinity", Value::Object(_)) => self.affinity = Some(value.clone()),
                ("resources", Value::Object(_)) => merge(&mut self.resources, value),
                ("strategy", Value::Object(_)) => self.strategy = Some(value.clone()),
                _ => {
                    let error = Diagnostic::error(format!(
                        "the Profile `{name}` has an unknown or mistyped field `spec.{key}`"
                    ));
                    return Err(error.help("correct or remove it").reason("ProfileInvalid"));
                }
            }
        }
        for warning in &mut warnings {
            warning.message = format!("in the Profile `{name}`, {}", warning.message);
        }
        Ok(warnings)
    }

    pub(crate) fn apply(&self, mut workload: Workload<'_>) -> Result<()> {
        let pod = workload.pod_spec();
        if !self.pod.is_null() {
            merge(pod, &self.pod);
        }
        if !self.spread.is_empty() {
            add_spread(list(&mut pod[SPREAD]), &self.spread);
        }
        if let Some(affinity) = &self.affinity {
            add_affinity(&mut pod["affinity"], affinity);
        }
        if let Some(strategy) = self.strategy.as_ref().filter(|_| workload.resource().kind() == "Deployment") {
            merge(&mut workload.resource()["spec"], &json!({"strategy": strategy}));
        }
        if self.resources.is_null() {
            Ok(())
        } else {
            add_resources(&mut workload.container()["resources"], &self.resources)
        }
    }
}

/// The API server takes one constraint for each pair of key and action.
fn add_spread(existing: &mut Vec<Value>, added: &[Value]) {
    for constraint in added {
        existing.retain(|other| ItemId::of(SPREAD, other) != ItemId::of(SPREAD, constraint));
        existing.push(constraint.clone());
    }
}

/// The Function's `!=` constraints are node affinity too, and must hold beside the Profile's.
fn add_affinity(existing: &mut Value, added: &Value) {
    let terms =
        |affinity: &Value| affinity.pointer(REQUIRED_TERMS).and_then(Value::as_array).cloned().unwrap_or_default();
    let (own_terms, added_terms) = (terms(existing), terms(added));
    merge(existing, added);
    if let Some(slot) = existing.pointer_mut(REQUIRED_TERMS).filter(|_| !own_terms.is_empty()) {
        let pairs = added_terms.iter().flat_map(|added| own_terms.iter().map(move |own| both(added, own)));
        *slot = if added_terms.is_empty() { own_terms.clone().into() } else { pairs.collect() };
    }
}

fn both(first: &Value, second: &Value) -> Value {
    let mut term = json!({});
    for (key, requirements) in [first, second].into_iter().filter_map(Value::as_object).flatten() {
        list(&mut term[key]).extend(requirements.as_array().into_iter().flatten().cloned());
    }
    term
}

/// The Function's own amounts win.
fn add_resources(own: &mut Value, added: &Value) -> Result<()> {
    let mut merged = added.clone();
    if !own.is_null() {
        merge(&mut merged, own);
    }
    let text = |amount: &Value| amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
    for (resource, request) in merged["requests"].as_object().into_iter().flatten() {
        let (request, limit) = (text(request), text(&merged["limits"][resource]));
        if quantity::millis(&limit).is_some_and(|limit| quantity::millis(&request) > Some(limit)) {
            let error = Diagnostic::error(format!(
                "with its Profiles, the {resource} request `{request}` is above the limit `{limit}`"
            ));
            return Err(error.help("set both in the Function's `requests` and `limits`"));
        }
    }
    *own = merged;
    Ok(())
}
