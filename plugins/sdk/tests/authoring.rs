//! The SDK from outside, as a plugin's author uses it.

use fnsmith_sdk::{Description, Diagnostic, NoConfig, Plugin, Result, Step, Value, edit, json, testing::Test};
use k8s_openapi::api::core::v1::{Container, PodSpec};

struct Canary;

impl Plugin for Canary {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::transform("canary", "1")
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        step.for_each_workload(|mut workload, step| {
            workload.template()["metadata"]["labels"]["of"] = json!(step.function.name());
            step.resources.retain(|resource| resource.kind() != "Service");
            let mut copy = Value::clone(workload.resource());
            copy["metadata"]["name"] = json!(format!("{}-canary", workload.resource().name()));
            step.add(copy);
            Ok(())
        })
    }
}

#[test]
fn a_loop_over_the_workloads_reads_the_function_and_adds_and_removes_resources() {
    let pod = json!({"spec": {"containers": [{"name": "a"}]}});
    let second = json!({"kind": "StatefulSet", "metadata": {"name": "second"}, "spec": {"template": pod}});
    let resources = Test::sample().resource(second).run::<Canary>().resources;
    let names: Vec<_> = resources.iter().map(|resource| &resource["metadata"]["name"]).collect();
    assert_eq!(names, ["echo", "second", "echo-canary", "second-canary"]);
    assert!(resources.iter().all(|workload| workload["spec"]["template"]["metadata"]["labels"]["of"] == "echo"));
}

fn edited(mut pod: Value, change: fn(&mut PodSpec)) -> Value {
    let result = edit(&mut pod, |pod| {
        change(pod);
        Ok(())
    });
    result.map(|()| pod).expect("it is a pod spec")
}

#[test]
fn a_typed_edit_keeps_unknown_fields_with_their_items() {
    let pod = json!({"new": 1, "hostname": "h", "containers": [{"name": "a", "new": 2}, {"name": "b", "new": 3}]});
    assert_eq!(edited(pod.clone(), |_| {}), pod);
    let reordered = edited(pod.clone(), |pod| {
        pod.hostname = None;
        pod.containers.reverse();
        pod.containers[0].image = Some("i".into());
        pod.containers.insert(0, Container { name: "c".into(), ..Container::default() });
    });
    let containers = json!([{"name": "c"}, {"name": "b", "image": "i", "new": 3}, {"name": "a", "new": 2}]);
    assert_eq!(reordered, json!({"new": 1, "containers": containers}));
    let replaced = edited(pod, |pod| pod.containers[0].name = "other".into());
    assert_eq!(replaced["containers"][0], json!({"name": "other"}));
}

#[test]
fn an_object_that_does_not_fit_its_type_is_refused_with_the_field() {
    let error = edit(&mut json!({"hostname": 1}), |_: &mut PodSpec| Ok(())).unwrap_err();
    assert!(error.message.contains("PodSpec`: hostname: invalid type"), "{error}");
}

/// An `impl From<…> for Diagnostic` that is always there would make this ambiguous.
#[cfg(not(feature = "from-errors"))]
#[test]
fn a_closures_error_type_is_still_inferred() {
    let outer = || -> Result<()> {
        let inner = || {
            Err::<(), _>(Diagnostic::error("no"))?;
            Ok(())
        };
        inner()?;
        Ok(())
    };
    let boxed: Box<dyn std::error::Error> = outer().unwrap_err().into();
    assert_eq!(boxed.to_string(), "no");
}
