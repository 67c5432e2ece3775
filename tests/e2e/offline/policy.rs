//! Policies in `render`: who is blamed, exceptions, admission policy files and SARIF.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn policy(config: Value) -> Value {
    plugin("rules", json!({"module": "builtin:policy", "config": config}))
}

fn host_network_rule() -> Value {
    json!({"name": "no-host", "expression": "resources.all(r, !r.spec.?template.?spec.?hostNetwork.orValue(false))", "message": "no"})
}

fn mesh_plugin() -> Value {
    pod_plugin("mesh", json!({"hostNetwork": true, "containers": [{"name": "proxy", "image": "other.example/proxy"}]}))
}

const POLICY_FILE: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-host}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
  - expression: '!has(object.spec.hostNetwork)'
";

#[test]
fn a_denial_names_who_set_the_field() {
    let images = json!({"name": "images", "expression": "containers.all(c, c.image.startsWith('registry.example/'))"});
    let limits = json!({"name": "limits", "expression": "containers.all(c, has(c.resources))"});
    let later = pod_plugin("later", json!({"priorityClassName": "low"}));
    let plugins = [policy(json!({"rules": [host_network_rule(), images, limits]})), mesh_plugin(), later];
    let limited = json!({"limits": {"memory": "1Gi"}});
    offline("render", &[function("f", limited)], &plugins).says(
        1,
        &[
            "denied by the rule `no-host`: no; because of `hostNetwork`, set by the plugin `mesh`\n",
            "`containers[name=proxy].image`, set by the plugin `mesh`\n",
            "`containers[name=proxy].resources`, left unset by the plugin `mesh`\n",
        ],
    );
    let own = offline("render --diagnostics json", &[function("f", json!({"image": "own"}))], &plugins[..1]);
    let finding: Value = serde_json::from_str(own.stderr.lines().next().unwrap()).unwrap();
    let path = "spec.template.spec.containers[name=f].image";
    assert_eq!(finding["rule"], "images");
    assert_eq!(finding["causes"], json!([{"kind": "Deployment", "name": "f", "path": path, "plugin": "openfaas"}]));
    assert_holds(&own.stderr, &["rendered from the Function by `openfaas`"]);
}

#[test]
fn a_later_change_inside_a_list_does_not_take_the_blame_for_it() {
    let arguments = |how: &str, word: &str| json!([{"containers": {"args": [{"$patch": how}, word]}}]);
    let rules = [
        json!({"name": "alone", "expression": "size(resources[0].spec.template.spec.containers) == 1"}),
        json!({"name": "quiet", "expression": "containers.all(c, !('--debug' in c.args))"}),
        json!({"name": "fails", "expression": "containers.all(c, c.ports.size() > 0)"}),
    ];
    let plugins = [
        policy(json!({"rules": rules})),
        mesh_plugin(),
        patch_plugin("noisy", arguments("append", "--debug")),
        patch_plugin("other", arguments("prepend", "--other")),
    ];
    offline("render", &[function("f", json!({}))], &plugins).says(
        1,
        &[
            "`containers`, set by the plugin `mesh`",
            "`containers[name=f].args[1]`, set by the plugin `noisy`",
            "`containers[name=proxy].ports`, left unset by the plugin `mesh`",
        ],
    );
}

#[test]
fn explaining_a_warning_never_takes_the_plugin_past_its_limit() {
    let expressions = ["c.env.exists(e, e.name == 'A')", "c.env.map(e, e.name).sort().exists(name, name == 'A')"];
    let rule =
        |inner: &str| json!({"name": "r", "expression": format!("containers.all(c, {inner})"), "action": "warn"});
    for count in [90, 190, 3000] {
        let environment: Value = (0..count).map(|index| (format!("V{index}"), "1")).collect();
        offline(
            "render",
            &[function("f", json!({"environment": environment}))],
            &[policy(json!({"rules": expressions.map(rule)}))],
        )
        .says(0, &["the rule `r` warns"]);
    }
}

#[test]
fn a_test_case_that_names_no_author_still_passes() {
    let case = tempfile::tempdir().unwrap();
    let image = json!({"name": "image", "expression": "object.spec.image == ''", "message": "no"});
    let plugins = [policy(json!({"rules": [host_network_rule(), image]})), mesh_plugin()];
    fs::write(case.path().join("input.yaml"), stream(&[function("f", json!({}))])).unwrap();
    fs::write(case.path().join("plugins.yaml"), stream(&plugins)).unwrap();
    for (message, code) in [("no", 0), ("other", 1)] {
        let line =
            |rule: &str| format!("error: openfaas-fn/f: denied by the rule `{rule}`: {message} (plugin rules)\n");
        fs::write(case.path().join("messages.txt"), line("no-host") + &line("image")).unwrap();
        assert_eq!(run(fnsmith("plugin test").arg(case.path()), "").code, code);
    }
}

#[test]
fn the_date_decides_what_an_exception_does() {
    let exception = json!({"rule": "no-host", "namespace": "openfaas-fn", "until": "2027-01-31", "reason": "moving"});
    let plugins = [policy(json!({"rules": [host_network_rule()], "exceptions": [exception]})), mesh_plugin()];
    let on = |date: &str| offline(&format!("render --date {date}"), &[function("f", json!({}))], &plugins);
    assert_eq!(on("2027-01-24").says(0, &[]).stderr, "");
    on("2027-01-31T23:59:59Z").says(0, &["warning", "lasts only until 2027-01-31, and then it denies"]);
    on("2027-02-01").says(1, &["denied by the rule `no-host`", "its exception, until 2027-01-31, has ended"]);
    on("soon").says(2, &["write a date such as"]);
}

#[test]
fn an_admission_policy_file_is_a_plugin_and_its_faults_are_shown_in_it() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("mesh.yaml"), stream(&[mesh_plugin()])).unwrap();
    let with = |text: &str| {
        fs::write(dir.path().join("policy.yaml"), text).unwrap();
        run(fnsmith("render - --plugins").arg(dir.path()), stream(&[function("f", json!({}))]))
    };
    let denial = "the pod of Deployment `f`: failed expression: !has(object.spec.hostNetwork); because of `hostNetwork`, set by the plugin `mesh`";
    with(POLICY_FILE).says(1, &["has no binding", "policy.yaml:3:", denial]);
    let selective = POLICY_FILE
        .replace("  matchConstraints:\n", "  matchConstraints:\n    namespaceSelector: {matchLabels: {a: b}}\n");
    with(&selective).says(0, &["the admission policy `no-host` may be passed over"]);
    with(&POLICY_FILE.replace("hostNetwork", "hostNetwrk")).says(0, &["a Pod has no field `spec.hostNetwrk`"]);
    with(&POLICY_FILE.replace("object.spec", "authorizer")).says(2, &["`authorizer` cannot be used", "policy.yaml:8:"]);
}

#[test]
fn many_policies_that_read_the_same_objects_stay_within_the_limit_of_lookups() {
    let pair = |index: u32| {
        let (admission, name) = ("admissionregistration.k8s.io/v1", format!("p{index}"));
        let any = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
        let policy = json!({
            "matchConstraints": {"resourceRules": [any], "namespaceSelector": {"matchLabels": {"tier": "prod"}}},
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "validations": [{"expression": "params.data.a == 'b'"}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"], "paramRef": {"name": "limits"}});
        [
            object(admission, "ValidatingAdmissionPolicy", &name, json!({"spec": policy})),
            object(admission, "ValidatingAdmissionPolicyBinding", &name, json!({"spec": binding})),
        ]
    };
    let input = [
        function("f", json!({})),
        object("v1", "Namespace", "openfaas-fn", json!({"metadata": {"labels": {"tier": "prod"}}})),
        object("v1", "ConfigMap", "limits", json!({"data": {"a": "b"}})),
    ];
    offline("render --strict", &input, &(0..70).flat_map(pair).collect::<Vec<_>>()).ok();
}

#[test]
fn sarif_is_one_document_with_every_finding() {
    let dir = tempfile::tempdir().unwrap();
    let rule =
        |name: &str, action: &str| json!({"name": name, "expression": "object.spec.image == ''", "action": action});
    let exception = json!({"rule": "excused", "until": "2999-01-01", "reason": "moving"});
    let rules = [rule("denies", "deny"), rule("warns", "warn"), rule("audits", "audit"), rule("excused", "deny")];
    fs::write(dir.path().join("rules.yaml"), stream(&[policy(json!({"rules": rules, "exceptions": [exception]}))]))
        .unwrap();
    let yaml = fnsmith_object::yaml::to_string(&function("f", json!({})));
    fs::write(dir.path().join("my f.yaml"), &yaml).unwrap();
    let sarif = |path: &str, code: i32| {
        let mut command = fnsmith("render --diagnostics sarif --plugins rules.yaml");
        let output = run(command.current_dir(dir.path()).arg(path), "").says(code, &[]);
        serde_json::from_str::<Value>(&output.stderr).unwrap()["runs"][0].take()
    };

    let found = sarif("./my f.yaml", 1);
    let results = found["results"].as_array().unwrap();
    let summary: Value = results
        .iter()
        .map(|one| json!([one["ruleId"], one["level"], one["suppressions"][0]["justification"]]))
        .collect();
    let excused = json!(["excused", "note", "moving (until 2999-01-01)"]);
    assert_eq!(
        summary,
        json!([["denies", "error", null], ["warns", "warning", null], ["audits", "note", null], excused])
    );
    let line = yaml.lines().position(|line| line.contains("image:")).unwrap() + 1;
    let place = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!(
        [&place["artifactLocation"]["uri"], &place["region"]["startLine"]],
        [&json!("my%20f.yaml"), &json!(line)]
    );
    assert_eq!(found["tool"]["driver"]["rules"][results[1]["ruleIndex"].as_u64().unwrap() as usize]["id"], "warns");

    let invocation = &sarif("missing.yaml", 2)["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_holds(&invocation["toolExecutionNotifications"].to_string(), &["missing.yaml"]);
}

#[test]
fn an_audit_fails_no_strict_render() {
    let rule = merged(host_network_rule(), json!({"action": "audit"}));
    offline("render --strict", &[function("f", json!({}))], &[policy(json!({"rules": [rule]})), mesh_plugin()])
        .says(0, &["note", "the rule `no-host` is broken"]);
}

#[test]
fn a_later_step_that_undoes_hardening_is_named() {
    let hardening = |order: i32| plugin("hardening", json!({"module": "builtin:hardening", "order": order}));
    let own = |context: Value| json!({"containers": [{"name": "f", "securityContext": context}]});
    for (pod, words) in [
        (json!({"hostPID": true}), "`hostPID`"),
        (json!({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}), "a `hostPath` volume"),
        (json!({"securityContext": null}), "a pod that may run as root"),
        (json!({"securityContext": {"seccompProfile": {"type": "Unconfined"}}}), "a pod with no seccomp profile"),
        (json!({"containers": [{"name": "proxy", "image": "p"}]}), "privilege escalation in the container `proxy`"),
        (own(json!({"runAsUser": 0})), "`runAsUser: 0` in the container `f`"),
        (own(json!({"capabilities": {"drop": ["NET_RAW"]}})), "the default capabilities in the container `f`"),
        (own(json!({"capabilities": {"add": ["NET_ADMIN"]}})), "the capability \"NET_ADMIN\" in the container `f`"),
    ] {
        offline("render", &[function("f", json!({}))], &[hardening(100), pod_plugin("later", pod)])
            .says(0, &[&format!("does not admit {words}, set by the plugin `later`")]);
    }
    let sidecar = pod_plugin("earlier", json!({"containers": [{"name": "proxy", "image": "p"}]}));
    let harmless = pod_plugin("later", json!({"priorityClassName": "low"}));
    offline("render --strict", &[function("f", json!({}))], &[hardening(500), sidecar, harmless]).ok();
}

#[test]
fn memory_that_one_rule_has_freed_serves_the_next() {
    let rule = |size: usize| {
        let expression = format!("lists.range(2000).map(i, '{}' + string(i)).size() > 0", "x".repeat(40 * size));
        json!({"name": format!("r{size}"), "expression": expression})
    };
    let config = json!({"rules": (1..=18).map(rule).collect::<Vec<_>>()});
    let rules = plugin("rules", json!({"module": "builtin:policy", "config": config}));
    offline("render --plugin-memory-limit 8Mi", &[function("f", json!({}))], &[rules]).says(0, &[]);
}
