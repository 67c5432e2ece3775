//! Turns `spec.constraints` into a node selector and, for `!=`, node affinity.

mod constraint;

use std::collections::{BTreeMap, BTreeSet};

use fnsmith_openfaas_common::{for_functions, strings};
use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, NoConfig, Plugin, Result, Step, Value, json, list};

use crate::constraint::Constraint;

const FIELD: [&str; 2] = ["spec", "constraints"];

struct Constraints;

impl Plugin for Constraints {
    type Config = NoConfig;

    fn describe() -> Description {
        for_functions(Description::transform("constraints", env!("CARGO_PKG_VERSION"))).only_with(&FIELD)
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        let mut required: BTreeMap<String, String> = BTreeMap::new();
        let mut excluded: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut findings = Vec::new();
        for (index, text) in strings(&step.function.field(&FIELD)) {
            let at = format!("spec.constraints[{index}]");
            match Constraint::parse(text) {
                Err(error) => findings.push(error.at(at)),
                Ok(Constraint { key, value, negated: true }) => drop(excluded.entry(key).or_default().insert(value)),
                Ok(Constraint { key, value, negated: false }) => {
                    if let Some(earlier) =
                        required.insert(key.clone(), value.clone()).filter(|earlier| *earlier != value)
                    {
                        let warning = Diagnostic::warning(format!("`{text}` overrides the earlier `{key}={earlier}`"));
                        findings.push(warning.at(at).help("a node has one value for each label, so remove one"));
                    }
                }
            }
        }
        for (key, value) in &required {
            if excluded.get(key).is_some_and(|values| values.contains(value)) {
                let error = Diagnostic::error(format!("no node can have both `{key}={value}` and `{key}!={value}`"));
                findings.push(error.at("spec.constraints").help("remove one"));
            }
        }
        findings.into_iter().for_each(|finding| step.report(finding));
        if required.is_empty() && excluded.is_empty() {
            return Ok(());
        }
        for resource in &mut step.resources {
            resource.edit_pod_fields(&["nodeSelector", "affinity"], |pod| constrain(pod, &required, &excluded));
        }
        Ok(())
    }
}

fn constrain(pod: &mut Value, required: &BTreeMap<String, String>, excluded: &BTreeMap<String, BTreeSet<String>>) {
    for (key, value) in required {
        pod["nodeSelector"][key] = json!(value);
    }
    for (key, values) in excluded {
        let affinity = &mut pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let terms = list(&mut affinity["nodeSelectorTerms"]);
        if terms.is_empty() {
            terms.push(json!({}));
        }
        // Terms are alternatives, so each of them must carry the exclusion.
        for term in terms {
            list(&mut term["matchExpressions"]).push(json!({"key": key, "operator": "NotIn", "values": values}));
        }
    }
}

fnsmith_sdk::export!(Constraints);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{
        json,
        testing::{Output, Test},
    };

    fn constrain(constraints: &[&str]) -> Output {
        Test::sample().function(json!({"spec": {"constraints": constraints}})).run::<super::Constraints>()
    }

    #[test]
    fn swarm_spellings_become_kubernetes_labels() {
        let output = constrain(&["node.platform.arch == x86_64", "node.hostname==n1", "node.role == manager", "k="]);
        assert_eq!(
            output.pod_spec()["nodeSelector"],
            json!({"kubernetes.io/arch": "amd64", "kubernetes.io/hostname": "n1", "node-role.kubernetes.io/control-plane": "", "k": ""})
        );
    }

    #[test]
    fn nothing_is_dropped_silently() {
        for constraint in
            ["bare", "", "=v", "a!=b=c", "a b=c", "node.id == x", "engine.labels.a == b", "node.role == boss"]
        {
            assert_eq!(constrain(&[constraint]).errors().len(), 1, "{constraint}");
        }
        assert_eq!(constrain(&["a=1", "a!=1"]).errors().len(), 1);
        let repeated = constrain(&["a=1", "a=2"]);
        assert_eq!((repeated.warnings().len(), &repeated.pod_spec()["nodeSelector"]), (1, &json!({"a": "2"})));
    }
}
