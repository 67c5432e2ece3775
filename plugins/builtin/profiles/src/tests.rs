use fnsmith_sdk::{
    Value, json,
    testing::{Output, Test},
};

fn apply(pod: Value, profile: Value) -> Output {
    let function = json!({"metadata": {"name": "f"}, "spec": {"annotations": {"com.openfaas.profile": "p"}}});
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}});
    Test::new(function)
        .resource(json!({"kind": "Deployment", "spec": {"strategy": strategy, "template": {"spec": pod}}}))
        .object(json!({"apiVersion": "openfaas.com/v1", "kind": "Profile", "metadata": {"name": "p", "namespace": "openfaas"}, "spec": profile}))
        .run::<crate::Profiles>()
}

#[test]
fn the_newer_fields_apply_and_the_functions_resources_win() {
    let spread = json!([{"topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}, {"topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]);
    let output = apply(
        json!({"containers": [{"name": "f", "resources": {"limits": {"cpu": "2"}}}]}),
        json!({
            "topologySpreadConstraints": spread, "dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.1"]},
            "priorityClassName": "high", "strategy": {"type": "Recreate"},
            "resources": {"limits": {"cpu": "1", "nvidia.com/gpu": 1}},
        }),
    );
    assert_eq!(output.resources[0]["spec"]["strategy"], json!({"type": "Recreate"}));
    assert_eq!(
        output.pod_spec(),
        json!({
            "containers": [{"name": "f", "resources": {"limits": {"cpu": "2", "nvidia.com/gpu": 1}}}],
            "topologySpreadConstraints": spread, "dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.1"]},
            "priorityClassName": "high",
        })
    );
}

#[test]
fn a_profiles_affinity_keeps_the_functions_exclusions() {
    let affinity = |terms: Value| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let output = apply(
        json!({"containers": [], "affinity": affinity(json!([{"matchExpressions": ["not"]}]))}),
        json!({"affinity": affinity(json!([{"matchExpressions": ["a"]}, {"matchExpressions": ["b"]}]))}),
    );
    let expected = affinity(json!([{"matchExpressions": ["a", "not"]}, {"matchExpressions": ["b", "not"]}]));
    assert_eq!(output.pod_spec()["affinity"], expected);
}

#[test]
fn a_request_above_the_functions_limit_is_refused() {
    let pod = json!({"containers": [{"resources": {"limits": {"memory": "64Mi"}}}]});
    let errors = apply(pod, json!({"resources": {"requests": {"memory": "1Gi"}}})).errors();
    assert!(errors[0].contains("`1Gi` is above the limit `64Mi`"), "{errors:?}");
}

#[test]
fn a_constraint_that_a_profile_gives_twice_is_reported() {
    let constraint = |skew: u8| json!({"topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "maxSkew": skew});
    let output = apply(json!({"containers": []}), json!({"topologySpreadConstraints": [constraint(1), constraint(2)]}));
    assert_eq!(output.pod_spec()["topologySpreadConstraints"], json!([constraint(2)]));
    assert!(output.warnings()[0].contains("in the Profile `p`, two items"), "{:?}", output.warnings());
}
