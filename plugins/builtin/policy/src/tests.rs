use fnsmith_sdk::{
    Value, json,
    testing::{Output, Test},
};

use crate::Policy;

#[test]
fn rules_deny_warn_audit_and_fail_closed() {
    let rules = json!({"rules": [
        {"name": "passes", "expression": "containers.all(c, c.image == object.spec.image) && size(resources) == 2"},
        {"name": "denies", "expression": "false", "message": "no"},
        {"name": "warns", "expression": "1 > 2", "action": "warn"},
        {"name": "audits", "expression": "false", "action": "audit"},
        {"name": "breaks", "expression": "object.spec.limits.cpu != ''"},
    ]});
    let output = Test::sample().config(rules).run::<Policy>();
    assert_eq!(output.warnings(), ["the rule `warns` warns: `1 > 2` must hold"]);
    assert_eq!(output.audits[0].diagnostic.message, "the rule `audits` is broken: `false` must hold");
    let errors = output.errors();
    assert_eq!((errors.len(), &*errors[0]), (2, "denied by the rule `denies`: no"));
    assert!(errors[1].contains("`breaks`") && errors[1].contains("has(a.b)"), "{errors:?}");
    let rules: Vec<_> = output.diagnostics.iter().filter_map(|diagnostic| diagnostic.rule.as_deref()).collect();
    assert_eq!(rules, ["denies", "warns", "breaks"]);
}

fn errors(rule: Value) -> Vec<String> {
    let mut whole = json!({"name": "r", "expression": "false", "message": "plain"});
    fnsmith_sdk::merge(&mut whole, &rule);
    Test::sample().config(json!({"rules": [whole]})).run::<Policy>().errors()
}

#[test]
fn a_null_in_the_function_is_still_there() {
    let config = json!({"rules": [{"name": "r", "expression": "object.spec.limits == null"}]});
    assert_eq!(Test::new(json!({"spec": {"limits": null}})).config(config).run::<Policy>().errors(), [""; 0]);
}

#[test]
fn when_picks_the_functions_and_fails_closed() {
    assert_eq!(errors(json!({"when": "object.metadata.name != 'echo'", "expression": "1 / 0 == 0"})), [""; 0]);
    assert_eq!(errors(json!({"when": "object.metadata.name == 'echo'"})), ["denied by the rule `r`: plain"]);
    assert!(errors(json!({"when": "object.no", "expression": "true"}))[0].contains("`object.no` failed"));
}

#[test]
fn a_message_expression_gives_way_to_the_message() {
    let long = format!("'{}'", "a".repeat(5 * 1024 + 1));
    for (source, said) in [
        ("object.metadata.name + ' is bad '", "echo is bad"),
        ("object.no", "plain"),
        ("' '", "plain"),
        ("'a\\nb'", "plain"),
        ("1", "plain"),
        (&long, "plain"),
    ] {
        assert_eq!(errors(json!({"messageExpression": source})), [format!("denied by the rule `r`: {said}")]);
    }
}

fn with_exception(exception: Value, now: &str) -> Output {
    let mut whole =
        json!({"rule": "r", "namespace": "openfaas-fn", "name": "echo", "until": "2027-01-31", "reason": "why"});
    fnsmith_sdk::merge(&mut whole, &exception);
    let earlier = json!({"rule": "r", "until": "2020-01-01", "reason": "old"});
    let config =
        json!({"rules": [{"name": "r", "expression": "false", "message": "no"}], "exceptions": [whole, earlier]});
    Test::sample().config(config).now(now).run::<Policy>()
}

#[test]
fn an_exception_is_quiet_then_warns_for_a_week_and_then_ends() {
    for (now, warnings, errors, expires) in [
        ("2027-01-24T23:59:59Z", 0, 0, Some("2027-01-25T00:00:00Z")),
        ("2027-01-25T00:00:00Z", 1, 0, Some("2027-02-01T00:00:00Z")),
        ("2027-01-31T23:59:59.9Z", 1, 0, Some("2027-02-01T00:00:00Z")),
        ("2027-02-01T00:00:00Z", 0, 1, None),
    ] {
        let output = with_exception(json!({}), now);
        let seen = (output.warnings().len(), output.errors().len(), output.expires.first().map(String::as_str));
        assert_eq!(seen, (warnings, errors, expires), "{now}");
        assert_eq!(output.audits.iter().filter(|audit| audit.exception.is_some()).count(), 1 - errors);
    }
    let ended = with_exception(json!({"until": "2027-01-31T17:00:00+01:00"}), "2027-01-31T16:00:00Z").errors();
    assert_eq!(ended, ["denied by the rule `r`: no; its exception, until 2027-01-31T17:00:00+01:00, has ended"]);
}

#[test]
fn an_exception_is_only_for_whom_it_names() {
    for (exception, is_excused) in [
        (json!({"name": null}), true),
        (json!({"name": null, "namespace": null}), true),
        (json!({"name": "other"}), false),
        (json!({"namespace": "other"}), false),
    ] {
        assert_eq!(
            with_exception(exception.clone(), "2027-01-01T00:00:00Z").errors().is_empty(),
            is_excused,
            "{exception}"
        );
    }
}

#[test]
fn a_faulty_exception_does_not_load() {
    for (exception, start) in [
        (json!({"rule": "q"}), "exceptions[0].rule: this plugin has no rule `q`"),
        (json!({"until": "2027-02-30"}), "exceptions[0].until: `2027-02-30` is no date"),
        (json!({"until": "31.01.2027"}), "exceptions[0].until"),
        (json!({"reason": " "}), "exceptions[0].reason"),
        (json!({"name": "*"}), "exceptions[0].name"),
        (json!({"namespace": null}), "exceptions[0].name: a Function in any namespace"),
    ] {
        let errors = with_exception(exception, "2027-01-01T00:00:00Z").errors();
        assert!(errors[0].starts_with(start), "{errors:?}");
    }
}

#[test]
fn a_breach_names_the_fields_that_have_decided_it() {
    let containers = json!([
        {"name": "a", "image": "good", "securityContext": {"privileged": false}, "args": [], "resources": null},
        {"name": "b", "image": "bad", "securityContext": {"privileged": true}, "args": ["-a", "-b"]},
    ]);
    let pod =
        json!({"hostNetwork": true, "containers": containers, "initContainers": [{"name": "i", "image": "init"}]});
    let template = json!({"metadata": {"labels": {"a.b/c": "x", "d": "y"}}, "spec": pod});
    let variables = json!([
        {"name": "pod", "expression": "resources[1].spec.template.spec"},
        {"name": "all", "expression": "variables.pod.containers + variables.pod.?initContainers.orValue([])"},
    ]);
    let causes = |expression: &str| {
        let output = Test::new(json!({"spec": {"image": "bad"}}))
            .resource(json!({"kind": "Service", "spec": {}}))
            .resource(json!({"kind": "Deployment", "spec": {"template": template}}))
            .config(json!({"variables": variables, "rules": [{"name": "r", "expression": expression}]}))
            .run::<Policy>();
        let denial = &output.diagnostics[0];
        let paths = denial.causes.iter().map(|cause| cause.path.trim_start_matches("spec.template."));
        paths.chain(denial.field.as_deref()).collect::<Vec<_>>().join(" ")
    };
    let privileged = "spec.containers[1].securityContext.privileged";
    for (expression, expected) in [
        ("resources.all(r, r.kind != 'Deployment' || !r.spec.template.spec.hostNetwork)", "spec.hostNetwork"),
        ("resources.all(r, !r.?spec.?template.?spec.?hostNetwork.orValue(false))", "spec.hostNetwork"),
        ("!has(variables.pod.hostPID) && !has(variables.pod.hostNetwork)", "spec.hostNetwork"),
        (
            "cel.bind(p, variables.pod, has(p.hostPID) ? false : p.hostNetwork == false)",
            "spec.hostNetwork spec.hostPID",
        ),
        ("containers.all(c, c.image != 'bad')", "spec.containers[1].image"),
        ("containers.all(i, c, c.image != 'init')", "spec.initContainers[0].image"),
        ("variables.all.all(c, c.image != 'init')", "spec.initContainers[0].image"),
        ("variables.all.map(c, c.image).all(image, image != 'bad')", "spec.containers[1].image"),
        ("!containers.exists(c, c.securityContext.privileged)", privileged),
        ("size(containers.filter(c, c.?securityContext.?privileged.orValue(false))) == 0", privileged),
        ("containers.filter(c, has(c.securityContext)).all(c, !c.securityContext.privileged)", privileged),
        ("containers.all(c, has(c.resources) && has(c.resources.limits))", "spec.containers[0].resources"),
        ("containers[0].args.exists(a, a == '-v')", "spec.containers[0].args"),
        ("containers.all(c, !('-b' in c.?args.orValue([])))", "spec.containers[1].args[1]"),
        ("containers.all(c, c.image in ['good', 'init'])", "spec.containers[1].image"),
        (
            "containers.exists_one(c, c.image == 'other')",
            "spec.containers[0].image spec.containers[1].image spec.initContainers[0].image",
        ),
        ("lists.range(150).all(a, lists.range(150).all(b, b >= 0)) && !variables.pod.hostNetwork", ""),
        // These fail.
        (
            "containers.all(c, c.securityContext.privileged || true == c.resources.limits.x)",
            "spec.containers[0].resources",
        ),
        ("variables.all.map(c, c['args']).size() > 0", "spec.initContainers[0].args"),
        ("has(variables.pod.hostNetwork) && variables.pod.hostPID", "spec.hostPID"),
        ("1 / 0 == 0", ""),
        ("containers.all(c, c.name != 'b')", "spec.containers[1].name"),
        ("'team' in resources[1].spec.template.metadata.labels", "metadata.labels.team"),
        ("resources[1].spec.template.metadata.labels.all(k, v, v != 'x')", r#"metadata.labels["a.b/c"]"#),
        ("object.spec.image != 'bad'", "spec.image"),
        ("resources.exists(r, r.kind == 'NetworkPolicy')", ""),
        ("lists.range(600).all(n, n < 599 || !variables.pod.hostNetwork)", ""),
    ] {
        assert_eq!(causes(expression), expected, "{expression}");
    }
}
