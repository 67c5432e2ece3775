//! An admission policy has the same verdict here as on the API server.

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};

use crate::support::*;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
/// Each policy's binding picks its own cases by this label.
const LABEL: &str = "admission-case";

/// The policy and its binding.
fn documents_of(name: &str, entry: &Value) -> Vec<Value> {
    let resource: Vec<_> = entry["for"].as_str().unwrap_or("/v1/pods").split('/').collect();
    let rule = json!({"apiGroups": [resource[0]], "apiVersions": [resource[1]], "operations": ["CREATE"], "resources": [resource[2]]});
    let own = merged(entry.clone(), json!({"for": null, "binding": null, "cases": null}));
    let policy = merged(json!({"matchConstraints": {"resourceRules": [rule]}}), own);
    let selector = json!({"objectSelector": {"matchLabels": {LABEL: name}}});
    let binding = json!({"policyName": name, "validationActions": ["Deny"], "matchResources": selector});
    let binding = merged(binding, entry.get("binding").cloned().unwrap_or(json!({})));
    vec![
        object(ADMISSION, "ValidatingAdmissionPolicy", name, json!({"spec": policy})),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", name, json!({"spec": binding})),
    ]
}

fn plugin_of(name: &str, case: &Value) -> Value {
    let part = |key: &str| case.get(key).cloned().unwrap_or(json!({}));
    let labelled = json!({"metadata": {"labels": {LABEL: name}}});
    let mut patches = vec![
        json!({"merge": merged(labelled.clone(), json!({"spec": {"template": labelled}}))}),
        json!({"target": {"kind": "Service"}, "merge": labelled}),
        json!({"container": part("container")}),
        json!({"merge": {"spec": {"template": {"spec": part("pod")}}}}),
        json!({"merge": part("deployment")}),
    ];
    patches.extend(case.get("add").map(|more| json!({"add": merged(more.clone(), labelled.clone())})));
    patch_plugin("case", patches.into())
}

/// The verdict, and the message of a validation that is false.
fn by_server(world: &World, mut resources: Vec<Value>) -> (&'static str, String) {
    let metadata = json!({"generateName": "f-hash-", "labels": {"pod-template-hash": "hash"}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    resources.push(merged(resources[0]["spec"]["template"].clone(), pod));
    let answer = world.try_kubectl("create --dry-run=server -f -", &stream(&resources));
    let denial = answer.stderr.lines().find_map(|line| line.split_once("denied request: "));
    match denial.map(|(_, message)| message) {
        Some(message) if message.contains("resulted in error") || message.contains("failed to configure") => {
            ("fail", String::new())
        }
        Some(message) => ("deny", message.into()),
        None if answer.code != 0 => ("invalid", answer.stderr),
        None if answer.stderr.contains("Validation failed for") => ("warn", String::new()),
        None => ("pass", String::new()),
    }
}

fn by_fnsmith(input: &[Value], plugins: &[Value]) -> (&'static str, String) {
    let output = offline("render --diagnostics json", input, plugins);
    assert!(output.code < 2, "{}", output.stderr);
    let mut findings = output.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let Some(finding) = findings.find(|finding| finding["rule"].is_string()) else { return ("pass", String::new()) };
    let verdict = match text(&finding["severity"]) {
        "note" => "audit",
        "warning" => "warn",
        _ if finding["reason"] == "PolicyDenied" => "deny",
        _ => "fail",
    };
    (verdict, text(&finding["message"]).into())
}

#[test]
fn the_api_server_and_fnsmith_agree_on_every_policy() {
    let world = World::new("admission");
    let limits = |namespace: &str, memory: &str| {
        object("v1", "ConfigMap", "limits", json!({"metadata": {"namespace": namespace}, "data": {"memory": memory}}))
    };
    let mut input = vec![
        object("v1", "Namespace", "admission", json!({"metadata": {"labels": {"tier": "prod"}}})),
        limits("admission", "1Gi"),
        limits("admission-home", "far"),
    ];
    world.cluster.kubectl("apply -f -", &stream(&input)).ok();
    world.until("serviceaccount/default", Value::is_object);
    input.push(merged(function("f", json!({})), json!({"metadata": {"namespace": "admission"}})));
    let entries = documents(include_str!("admission.yaml")).remove(0);
    let entries = entries.as_object().unwrap();
    let all: Vec<_> = entries.iter().flat_map(|(name, entry)| documents_of(name, entry)).collect();
    world.try_kubectl("create -f -", &stream(&all)).ok();

    let (mut count, mut wrong) = (0, String::new());
    for (name, entry) in entries {
        // Those that the server refuses come first, since they show when it has loaded the policy.
        let mut cases = items(&entry["cases"]).to_vec();
        cases.sort_by_key(|case| case["is"] == "pass" || case["is"] == "audit");
        for case in cases {
            let (plugin, expected) = (plugin_of(name, &case), text(&case["is"]));
            let resources = render(&input, std::slice::from_ref(&plugin));
            assert_eq!(resources[0].kind(), "Deployment");
            let on_server = if expected == "audit" { "pass" } else { expected };
            let (_, message) = eventually(|| by_server(&world, resources.clone()), |(seen, _)| *seen == on_server);
            let (verdict, ours) = by_fnsmith(&input, &[vec![plugin], documents_of(name, entry)].concat());
            if verdict != expected || !ours.contains(&format!(": {message}")) && !message.is_empty() {
                wrong += &format!("{name} {case}: `{message}` on the server, and here {verdict}: {ours}\n");
            }
            count += 1;
        }
    }
    world.try_kubectl("delete -f -", &stream(&all)).ok();
    println!("{} policies, {count} cases", entries.len());
    assert!(wrong.is_empty() && entries.len() >= 40, "{wrong}");
}
