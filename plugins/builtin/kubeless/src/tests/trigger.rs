//! What holds for triggers of every kind.

use fnsmith_sdk::{
    Observed, Plugin, Value, json, merge, parse,
    testing::{Output, Test},
};

use crate::{Config, Kubeless, items, text};

/// The trigger `t` for the Function `f`. Each argument is merged into its object.
pub(super) fn test(kind: &str, trigger: Value, function: Value) -> Test {
    let mut whole_function = json!({
        "apiVersion": "kubeless.io/v1beta1", "kind": "Function", "metadata": {"name": "f", "namespace": "ns"},
        "spec": {"runtime": "python3.8", "handler": "hello.run", "function": "code"},
    });
    merge(&mut whole_function, &function);
    let mut whole = json!({"kind": kind, "metadata": {"name": "t", "namespace": "ns"}, "spec": {"function-name": "f"}});
    if kind == "CronJobTrigger" {
        whole["spec"]["schedule"] = json!("* * * * *");
    }
    Test::new(whole).function(trigger).object(whole_function)
}

/// Each diagnostic's field, in order.
pub(super) fn places(output: &Output) -> Vec<&str> {
    output.diagnostics.iter().map(|finding| finding.field.as_deref().unwrap_or_default()).collect()
}

#[test]
fn function_is_the_first_kind_and_brokers_are_refused_by_name() {
    let kinds = Kubeless::describe().kinds;
    let kinds: Vec<_> = kinds.iter().map(|kind| kind.kind.as_str()).collect();
    assert_eq!(kinds, ["Function", "HTTPTrigger", "CronJobTrigger", "KafkaTrigger", "NATSTrigger", "KinesisTrigger"]);
    for kind in &kinds[3..] {
        let output = test(kind, json!({}), json!({})).run::<Kubeless>();
        assert!(output.errors()[0].starts_with(&format!("kind: a {kind} is not supported")));
        assert_eq!(output.diagnostics[0].reason.as_deref(), Some("KindUnsupported"));
    }
}

#[test]
fn a_trigger_needs_a_function_that_can_be_read() {
    for kind in ["HTTPTrigger", "CronJobTrigger"] {
        for (name, function, words, reason) in [
            (json!("g"), json!({}), "there is no Function `g` in the namespace ns", Some("FunctionMissing")),
            (json!(""), json!({}), "this field is required", None),
            (json!(7), json!({}), "`7` is no string", None),
            (json!("f; id"), json!({}), "cannot be the name of a Function", None),
            (json!("f"), json!({"service": 7}), "has a fault at spec.service: expected a map", None),
            (json!("f"), json!({"service": {"ports": [{"name": "web"}]}}), "spec.service.ports[0].port", None),
        ] {
            let output =
                test(kind, json!({"spec": {"function-name": name}}), json!({"spec": function})).run::<Kubeless>();
            assert_eq!(places(&output), ["spec.function-name"]);
            assert!(output.errors()[0].contains(words) && output.resources.is_empty(), "{:?}", output.errors());
            assert_eq!(output.diagnostics[0].reason.as_deref(), reason);
        }
    }
}

#[test]
fn an_unknown_field_gets_a_warning() {
    for kind in ["HTTPTrigger", "CronJobTrigger"] {
        let output = test(kind, json!({"spec": {"hostname": "a"}}), json!({})).run::<Kubeless>();
        assert!(output.warnings()[0].starts_with("spec.hostname: unknown field `hostname` is ignored"));
        assert_eq!(output.resources.len(), 1);
    }
}

#[test]
fn only_a_functions_status_tells_of_pods() {
    let status = |kind: &str| {
        let observed: Observed = parse(&json!({"function": {"kind": kind}, "generation": 4}), "").unwrap();
        let status = Kubeless::status(&Config::default(), &observed).unwrap();
        let conditions = items(&status["conditions"]).iter();
        let conditions: Vec<_> = conditions.map(|one| [text(&one["type"]), text(&one["status"])].join("=")).collect();
        json!([status["observedGeneration"], status["replicas"], conditions.join(" ")])
    };
    assert_eq!(status("CronJobTrigger"), json!([4, null, "Ready=True Stalled=False Reconciling=False"]));
    assert_eq!(status("Function"), json!([4, 0, "Ready=True Healthy=False Stalled=False Reconciling=False"]));
}
