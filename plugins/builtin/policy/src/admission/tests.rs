//! What the API server cannot judge for us: loading, wording and lookups.

use fnsmith_sdk::{Plugin, Value, json, merge, parse, testing::Test};

use crate::Policy;

/// A policy against the host's network in pods, and its binding, each with `spec` merged in.
fn documents(policy: Value, binding: Value) -> Value {
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let validation = json!({"expression": "!has(object.spec.hostNetwork)", "message": "no"});
    let specs = [
        ("", json!({"matchConstraints": {"resourceRules": [pods]}, "validations": [validation]}), policy),
        ("Binding", json!({"policyName": "p", "validationActions": ["Deny"]}), binding),
    ];
    let document = |(ending, mut spec, patch): (&str, Value, Value)| {
        merge(&mut spec, &patch);
        let kind = format!("ValidatingAdmissionPolicy{ending}");
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "p"}, "spec": spec})
    };
    specs.into_iter().map(document).collect()
}

fn rule(group: &str, version: &str, operation: &str, resource: &str) -> Value {
    let rule =
        json!({"apiGroups": [group], "apiVersions": [version], "operations": [operation], "resources": [resource]});
    json!({"matchConstraints": {"resourceRules": [rule]}})
}

fn validating(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

#[test]
fn what_cannot_be_known_is_refused_by_name_and_place() {
    let none = || json!({});
    let by_selector = json!({"paramRef": {"selector": {}}});
    let param_kind = |kind: &str| json!({"paramKind": {"apiVersion": "v1", "kind": kind}});
    let condition = json!({"matchConditions": [{"name": "c", "expression": "variables.a"}]});
    for (policy, binding, start) in [
        (
            validating("authorizer.group('').resource('pods').check('get').allowed()"),
            none(),
            "[0].spec.validations[0].expression: `authorizer` cannot",
        ),
        (
            validating("request.?userInfo.hasValue()"),
            none(),
            "[0].spec.validations[0].expression: `request.userInfo` cannot",
        ),
        (
            json!({"variables": [{"name": "a", "expression": "request['userInfo']"}]}),
            none(),
            "[0].spec.variables[0].expression: `request.userInfo`",
        ),
        (condition, none(), "[0].spec.matchConditions[0].expression: `variables` cannot"),
        (param_kind("ConfigMap"), by_selector, "[1].spec.paramRef.selector: `paramRef.selector` cannot"),
        (param_kind("Secret"), none(), "[0].spec.paramKind: a Secret cannot"),
        (
            rule("autoscaling", "v1", "CREATE", "horizontalpodautoscalers"),
            none(),
            "[0].spec.matchConstraints.resourceRules: a match through",
        ),
        (json!({"validation": []}), none(), "[0].spec.validation: unknown field"),
        (none(), json!({"validationActions": ["Deny", "Warn"]}), "[1].spec.validationActions: Kubernetes refuses"),
    ] {
        let errors =
            Test::sample().config(json!({"admissionPolicies": documents(policy, binding)})).run::<Policy>().errors();
        assert!(errors[0].starts_with(&format!("admissionPolicies{start}")), "{errors:?}");
    }
}

#[test]
fn a_policy_that_would_do_nothing_gets_a_warning() {
    for (policy, binding, words) in [
        (json!({}), json!({"policyName": "other"}), vec!["has no binding", "there is no policy `other`"]),
        (rule("", "v1", "UPDATE", "pods"), json!({}), vec!["is not for `CREATE`"]),
        (rule("openfaas.com", "v1", "*", "functions"), json!({}), vec!["is for Functions"]),
    ] {
        let config = parse(&json!({"admissionPolicies": documents(policy, binding)}), "").unwrap();
        let warnings = Policy::review(config).warnings;
        assert_eq!(warnings.len(), words.len(), "{warnings:?}");
        assert!(warnings.iter().zip(words).all(|(warning, words)| warning.message.contains(words)), "{warnings:?}");
    }
}

#[test]
fn a_denial_of_a_pod_points_into_its_workload() {
    let pod = json!({"containers": [{"name": "c"}], "volumes": [{"name": "logs", "hostPath": {"path": "/"}}]});
    let spec = json!({"template": {"spec": pod}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let workload = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "s"}, "spec": spec});
    let policies = documents(validating("object.spec.volumes.all(v, !has(v.hostPath))"), json!({}));
    let output = Test::sample().resource(workload).config(json!({"admissionPolicies": policies})).run::<Policy>();
    let [denial] = &output.diagnostics[..] else { panic!("{:?}", output.diagnostics) };
    assert!(
        denial
            .message
            .starts_with("denied by the admission policy `p`: the pod of StatefulSet `s`: failed expression: ")
    );
    assert_eq!(denial.causes[0].path, "spec.template.spec.volumes[name=\"logs\"].hostPath");
}

#[test]
fn params_come_with_the_policy_or_from_a_namespace_or_the_cluster() {
    let limit = |namespace: &str, most: u32| json!({"apiVersion": "a.b/v1", "kind": "Limit", "metadata": {"name": "l", "namespace": namespace}, "most": most});
    let mut policy = json!({"validations": [{"expression": "false", "messageExpression": "string(params.most)"}]});
    policy["paramKind"] = json!({"apiVersion": "a.b/v1", "kind": "Limit"});
    for (given, stored, said) in [
        (vec![limit("", 1)], vec![limit("openfaas-fn", 2)], ": 1"),
        (vec![limit("other", 1)], vec![limit("openfaas-fn", 2), limit("", 3)], ": 2"),
        (vec![], vec![limit("other", 2), limit("", 3)], ": 3"),
        (vec![], vec![limit("other", 2)], "its params, the Limit `l`, are not found"),
    ] {
        let mut policies = documents(policy.clone(), json!({"paramRef": {"name": "l"}}));
        fnsmith_sdk::list(&mut policies).extend(given);
        let test = stored.into_iter().fold(Test::sample(), Test::object);
        let errors = test.config(json!({"admissionPolicies": policies})).run::<Policy>().errors();
        assert!(errors[0].ends_with(said), "{errors:?}");
    }
}

#[test]
fn ignoring_failures_does_not_hide_a_namespace_that_cannot_be_read() {
    let mut policy = validating("namespaceObject.metadata.name != ''");
    policy["failurePolicy"] = json!("Ignore");
    let output = Test::sample().config(json!({"admissionPolicies": documents(policy, json!({}))})).run::<Policy>();
    assert_eq!(output.errors(), ["the Namespace `openfaas-fn` is not found"]);
}

#[test]
fn any_kind_with_a_pod_template_has_its_pod_judged() {
    let template = json!({"template": {"spec": {"hostNetwork": true, "containers": [{"name": "c"}]}}});
    for (api_version, kind, spec, prefix) in [
        ("batch/v1", "CronJob", json!({"jobTemplate": {"spec": template}}), "spec.jobTemplate."),
        ("apps/v1", "DaemonSet", template.clone(), ""),
        ("example.com/v1", "Rollout", template.clone(), ""),
    ] {
        let workload = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "w"}, "spec": spec});
        let test =
            Test::sample().resource(workload).config(json!({"admissionPolicies": documents(json!({}), json!({}))}));
        let denial = test.run::<Policy>().diagnostics.remove(0);
        assert!(denial.message.ends_with(&format!("the pod of {kind} `w`: no")), "{denial}");
        assert_eq!(denial.causes[0].path, format!("{prefix}spec.template.spec.hostNetwork"));
    }
}

#[test]
fn what_the_server_derives_is_laid_to_its_source() {
    let container = json!({"name": "c", "image": "a", "ports": [{"containerPort": 1}], "resources": {"limits": {"cpu": 2, "memory": 2}, "requests": {"cpu": 1}}});
    let pod = json!({"containers": [container], "hostNetwork": true, "serviceAccount": "admin"});
    let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "w"}, "spec": {"template": {"spec": pod}}});
    for (field, source) in [
        ("containers[0].resources.requests.memory", "containers[0].resources.limits.memory"),
        ("containers[0].resources.requests.cpu", "containers[0].resources.requests.cpu"),
        ("containers[0].ports[0].hostPort", "hostNetwork"),
        ("containers[0].imagePullPolicy", "containers[0].image"),
        ("serviceAccountName", "serviceAccount"),
        ("dnsPolicy", "dnsPolicy"),
    ] {
        let policies = documents(validating(&format!("!has(object.spec.{field})")), json!({}));
        let test = Test::new(json!({})).resource(workload.clone()).config(json!({"admissionPolicies": policies}));
        assert_eq!(test.run::<Policy>().diagnostics[0].causes[0].path, format!("spec.template.spec.{source}"));
    }
}

#[test]
fn a_workload_and_its_pod_share_one_finding() {
    let mut policy = rule("*", "*", "*", "*");
    let expression =
        "object.kind == 'Service' || has((object.kind == 'Pod' ? object : object.spec.template).spec.hostname)";
    policy["validations"] = json!([{"expression": expression, "messageExpression": "object.kind"}]);
    let errors =
        Test::sample().config(json!({"admissionPolicies": documents(policy, json!({}))})).run::<Policy>().errors();
    assert_eq!(errors, ["denied by the admission policy `p`: Deployment `echo`: Deployment"]);
}
