use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::merge;
use crate::{Schema, Severity};

fn merged(mut target: Value, patch: Value) -> Value {
    merge(&mut target, &patch);
    let once = target.clone();
    merge(&mut target, &patch);
    assert_eq!(once, target, "merging twice must change nothing more");
    target
}

#[test]
fn keyed_items_keep_their_place() {
    assert_eq!(
        merged(
            json!({"containers": [{"name": "fn", "image": "a"}]}),
            json!({"containers": [{"name": "side", "image": "b"}, {"name": "fn", "tty": true}]})
        ),
        json!({"containers": [{"name": "fn", "image": "a", "tty": true}, {"name": "side", "image": "b"}]})
    );
}

#[test]
fn tolerations_add_up_and_args_are_replaced() {
    assert_eq!(
        merged(
            json!({"tolerations": [{"key": "a"}], "args": ["1", "2"]}),
            json!({"tolerations": [{"key": "b"}], "args": ["3", "3"]})
        ),
        json!({"tolerations": [{"key": "a"}, {"key": "b"}], "args": ["3", "3"]})
    );
}

#[test]
fn directives_delete_and_replace() {
    assert_eq!(
        merged(
            json!({"env": [{"name": "A"}, {"name": "B"}], "volumes": [{"name": "v"}], "m": {"a": 1}}),
            json!({
                "env": [{"name": "A", "$patch": "delete"}],
                "volumes": [{"$patch": "replace"}, {"name": "w"}],
                "m": {"$patch": "replace", "b": 2},
            })
        ),
        json!({"env": [{"name": "B"}], "volumes": [{"name": "w"}], "m": {"b": 2}})
    );
}

#[test]
fn one_alternative_displaces_the_other() {
    assert_eq!(
        merged(
            json!({"livenessProbe": {"httpGet": {}, "periodSeconds": 2}, "env": [{"name": "A", "value": "1"}]}),
            json!({"livenessProbe": {"exec": {}}, "env": [{"name": "A", "valueFrom": {}}]})
        ),
        json!({"livenessProbe": {"exec": {}, "periodSeconds": 2}, "env": [{"name": "A", "valueFrom": {}}]})
    );
}

#[test]
fn spread_constraints_are_told_apart_by_both_of_their_keys() {
    let hard = json!({"topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "maxSkew": 2});
    let soft = json!({"topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway", "maxSkew": 1});
    let pod = |constraints: Value| json!({"topologySpreadConstraints": constraints});
    assert_eq!(merged(pod(json!([hard])), pod(json!([soft]))), pod(json!([hard, soft])));

    let deletion = pod(json!([{"topologyKey": "zone", "$patch": "delete"}]));
    assert_eq!(merged(pod(json!([hard, soft])), deletion), pod(json!([])));

    let open = pod(json!([{"topologyKey": "zone", "maxSkew": 5}]));
    let widened = json!({"topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "maxSkew": 5});
    assert_eq!(merged(pod(json!([hard])), open), pod(json!([widened])));
}

fn warnings(mut target: Value, patch: Value) -> Vec<String> {
    Schema::of(&target).merge(&mut target, &patch).iter().map(ToString::to_string).collect()
}

#[test]
fn a_deletion_removes_the_items_that_it_describes_and_no_others() {
    let options = json!([{"name": "ndots", "value": "2"}, {"name": "edns0"}]);
    assert_eq!(
        merged(
            json!({"options": options}),
            json!({"options": [{"name": "edns0", "$patch": "delete"}, {"name": "rotate"}]})
        ),
        json!({"options": [{"name": "ndots", "value": "2"}, {"name": "rotate"}]})
    );
    assert_eq!(
        merged(
            json!({
                "tolerations": [{"key": "a", "effect": "NoSchedule"}, {"key": "b"}, {"key": "a"}],
                "volumeMounts": [{"name": "v", "mountPath": "/a"}, {"name": "w", "mountPath": "/b"}],
            }),
            json!({"tolerations": [{"key": "a", "$patch": "delete"}], "volumeMounts": [{"name": "v", "$patch": "delete"}]})
        ),
        json!({"tolerations": [{"key": "b"}], "volumeMounts": [{"name": "w", "mountPath": "/b"}]})
    );
    for list in ["env", "options"] {
        let (old, bare) = (json!({list: [{"name": "A"}]}), json!({list: [{"$patch": "delete"}]}));
        assert_eq!(merged(old.clone(), bare.clone()), old);
        assert!(warnings(old, bare)[0].contains("describes no item"));
    }
    let terms = |expressions: Value| json!({"terms": [{"matchExpressions": expressions}]});
    let (mut old, nested) =
        (terms(json!([{"key": "a"}, {"key": "b"}])), terms(json!([{"key": "a", "$patch": "delete"}])));
    assert_eq!(Schema::of(&old).merge(&mut old, &nested)[0].severity, Severity::Error);
}

#[test]
fn two_items_with_one_key_are_joined_or_reported() {
    let aliases = json!({"hostAliases": [{"ip": "1", "hostnames": ["db"]}, {"ip": "1", "hostnames": ["cache"]}]});
    let old = json!({"hostAliases": [{"ip": "1", "hostnames": ["old"]}]});
    for target in [json!({}), old] {
        let joined = json!({"hostAliases": [{"ip": "1", "hostnames": ["db", "cache"]}]});
        assert_eq!(merged(target.clone(), aliases.clone()), joined);
        assert_eq!(warnings(target, aliases.clone()), [""; 0]);
    }
    let halves = json!({"containers": [{"name": "c", "tty": true}, {"name": "c", "stdin": true}]});
    assert_eq!(warnings(json!({}), halves), [""; 0]);
    assert_eq!(
        warnings(json!({}), json!({"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]})),
        ["two items of `env` have the name \"A\", and the later overrides the earlier; keep one"]
    );
}

#[test]
fn every_choice_takes_the_patchs_side() {
    let pod =
        |spec: Value| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": spec}}});
    let volume = |source: &str| pod(json!({"volumes": [{"name": "v", source: {}}]}));
    let hook = |handler: &str| json!({"lifecycle": {"preStop": {handler: {}}}});
    let source = |source: &str| json!({"env": [{"name": "A", "valueFrom": {source: {}}}]});
    let budget = |key: &str| json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": {key: 1}});
    let seccomp = |profile: Value| json!({"seccompProfile": profile});
    for (old, new) in [
        (volume("emptyDir"), volume("persistentVolumeClaim")),
        (hook("exec"), hook("sleep")),
        (source("fieldRef"), source("secretKeyRef")),
        (budget("minAvailable"), budget("maxUnavailable")),
        (json!({"updateStrategy": {"rollingUpdate": {}}}), json!({"updateStrategy": {"type": "OnDelete"}})),
        (seccomp(json!({"type": "Localhost", "localhostProfile": "p"})), seccomp(json!({"type": "Unconfined"}))),
        (pod(json!({"serviceAccountName": "a"})), pod(json!({"serviceAccount": "b"}))),
    ] {
        assert_eq!(merged(old, new.clone()), new);
    }
    assert_eq!(
        merged(json!({"strategy": {"type": "Recreate"}}), json!({"strategy": {"rollingUpdate": {}}})),
        json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {}}})
    );
    let probe = json!({"livenessProbe": {"exec": {}}});
    assert_eq!(merged(probe.clone(), json!({"livenessProbe": {"httpGet": {"$patch": "delete"}}})), probe);
}

#[test]
fn ports_outside_a_service_or_a_container_may_repeat() {
    let rules = json!({"ingress": [{"ports": [{"port": 80}, {"port": 80, "endPort": 90}, {"port": 80}]}]});
    for (api_version, kind) in [("networking.k8s.io/v1", "NetworkPolicy"), ("example.com/v1", "Firewall")] {
        let policy = merged(json!({"apiVersion": api_version, "kind": kind}), json!({"spec": rules}));
        assert_eq!(policy["spec"], rules);
    }
}

/// Any JSON, with the keys and words that mean something to `merge` in unlikely places.
fn any_documents() -> impl Strategy<Value = Value> {
    let key = || "(env|name|ports|port|protocol|tolerations|strategy|rollingUpdate|type|value|valueFrom|hostAliases|ip|hostnames|[$]patch|a)";
    let leaf =
        prop_oneof!["(a|b|delete|replace|Recreate|UDP)".prop_map(Value::from), Just(json!(1)), Just(Value::Null)];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn container(env: &[(String, u8)]) -> Value {
    json!({"env": env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()})
}

fn variables() -> impl Strategy<Value = Vec<(String, u8)>> {
    prop::collection::btree_map("[a-f]", any::<u8>(), 0..6).prop_map(Vec::from_iter).prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_keyed_list_keeps_its_order_and_gains_new_items_last(old in variables(), patch in variables()) {
        let mut expected = old.clone();
        for (name, value) in &patch {
            match expected.iter_mut().find(|(known, _)| known == name) {
                Some(variable) => variable.1 = *value,
                None => expected.push((name.clone(), *value)),
            }
        }
        prop_assert_eq!(merged(container(&old), container(&patch)), container(&expected));
    }

    #[test]
    fn no_directive_reaches_the_result_and_other_fields_survive(old in any_documents(), patch in any_documents()) {
        let old: Value = serde_json::from_str(&old.to_string().replace("$patch", "b")).unwrap();
        let mut target = json!({"patched": old, "untouched": old});
        merge(&mut target, &json!({"patched": patch}));
        prop_assert!(!target.to_string().contains("$patch"), "{}", target);
        prop_assert_eq!(&target["untouched"], &old);
    }
}
