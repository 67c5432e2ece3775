//! A patch with no `target` is written for a Deployment or a StatefulSet. It reaches a CronJob too, whose pod template
//! lies deeper, and which has no replicas, selector or strategy.

use fnsmith_sdk::{Value, json, merge, pod_template};

/// The fields of a Deployment's or a StatefulSet's spec that a CronJob has no place for.
const FOREIGN: [&str; 13] = [
    "minReadySeconds",
    "ordinals",
    "paused",
    "persistentVolumeClaimRetentionPolicy",
    "podManagementPolicy",
    "progressDeadlineSeconds",
    "replicas",
    "revisionHistoryLimit",
    "selector",
    "serviceName",
    "strategy",
    "updateStrategy",
    "volumeClaimTemplates",
];

/// Whether the text of a patch reads such a field, as one that adds a disruption budget or an autoscaler does.
pub(crate) fn reads_foreign_field(patch: &str) -> bool {
    FOREIGN.iter().any(|field| patch.contains(&format!("resource.spec.{field}")))
}

/// For expressions, which then find the template in both places.
pub(crate) fn as_read(cron_job: &Value) -> Value {
    let mut both = cron_job.clone();
    both["spec"]["template"] = pod_template(cron_job).cloned().unwrap_or_default();
    both
}

/// Says whether it was written for the usual place of a pod template.
pub(crate) fn adapt_merge(patch: &mut Value) -> bool {
    let Some(spec) = patch.get_mut("spec").and_then(Value::as_object_mut) else { return false };
    spec.retain(|key, _| !FOREIGN.contains(&key.as_str()));
    let Some(template) = spec.remove("template") else { return false };
    // Merging the template itself would lose its nulls and directives.
    merge(patch, &json!({"spec": {"jobTemplate": {"spec": {}}}}));
    patch["spec"]["jobTemplate"]["spec"]["template"] = template;
    true
}

/// The same for JSON operations.
pub(crate) fn adapt_operations(operations: &mut Value) -> bool {
    let Some(operations) = operations.as_array_mut() else { return false };
    let mut is_moved = false;
    let field_of_spec = |pointer: &Value| Some(pointer.as_str()?.strip_prefix("/spec/")?.split('/').next()?.to_owned());
    operations.retain(|operation| field_of_spec(&operation["path"]).is_none_or(|field| !FOREIGN.contains(&&*field)));
    for operation in operations {
        for key in ["path", "from"] {
            if field_of_spec(&operation[key]).is_some_and(|field| field == "template") {
                operation[key] = format!("/spec/jobTemplate{}", operation[key].as_str().unwrap_or_default()).into();
                is_moved = true;
            }
        }
    }
    is_moved
}

/// A patch for a container may adjust a probe that every serving one has. Alone, that would be no probe.
pub(crate) fn drop_probe_timings(patch: &mut Value, container: &Value) {
    let Some(fields) = patch.as_object_mut() else { return };
    let has_handler =
        |probe: &Value| ["exec", "grpc", "httpGet", "tcpSocket"].iter().any(|key| probe.get(key).is_some());
    fields.retain(|key, probe| !key.ends_with("Probe") || has_handler(probe) || container.get(key).is_some());
}

/// A container that never exits would keep each Job from ending. So one that `before` lacks becomes one of
/// Kubernetes's own sidecars, which end with the Job.
pub(crate) fn make_sidecars(cron_job: &mut Value, before: &Value) {
    let Some(pod) = cron_job.pointer_mut("/spec/jobTemplate/spec/template/spec") else { return };
    let earlier = pod_template(before).and_then(|template| template["spec"]["containers"].as_array());
    let is_new =
        |container: &mut Value| earlier.is_some_and(|all| all.iter().all(|old| old["name"] != container["name"]));
    let Some(containers) = pod.get_mut("containers").and_then(Value::as_array_mut) else { return };
    let added: Vec<_> = containers.extract_if(.., is_new).collect();
    for mut sidecar in added {
        merge(&mut sidecar, &json!({"restartPolicy": "Always"}));
        merge(pod, &json!({"initContainers": [sidecar]}));
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Value, json, testing::Test};

    fn patched(patches: Value) -> (Vec<Value>, Vec<String>) {
        let template = json!({"metadata": {"labels": {"a": "1", "b": "2"}}, "spec": {"containers": [{"name": "c"}]}});
        let spec = json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}});
        let test = Test::new(json!({"metadata": {"name": "f"}})).config(json!({"patches": patches}));
        let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "f"}, "spec": spec});
        let output = test.resource(cron_job).run::<crate::Patcher>();
        (output.resources.clone(), output.errors())
    }

    #[test]
    fn a_patch_for_any_workload_reaches_a_cron_jobs_pods() {
        let template = json!({"metadata": {"labels": {"b": null}}, "spec": {"containers": [{"tty": true}]}});
        let (resources, errors) = patched(json!([
            {"merge": {"spec": {"replicas": 2, "template": template}}},
            {"container": {"readinessProbe": {"periodSeconds": 1}}, "containers": {"livenessProbe": {"periodSeconds": 1}}},
            {"json": [
                {"op": "add", "path": "/spec/template/spec/hostname", "value": "h${resource.spec.template.metadata.labels.a}"},
                {"op": "add", "path": "/spec/strategy/type", "value": "Recreate"},
            ]},
            {"add": {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": {"selector": "${resource.spec.selector}"}}},
        ]));
        let pod = json!({"hostname": "h1", "containers": [{"name": "c", "tty": true}]});
        let job = json!({"spec": {"template": {"metadata": {"labels": {"a": "1"}}, "spec": pod}}});
        assert_eq!((resources.len(), errors.len()), (1, 0), "{errors:?}");
        assert_eq!(resources[0]["spec"], json!({"schedule": "@daily", "jobTemplate": job}));
    }

    #[test]
    fn an_added_container_ends_with_the_job() {
        let agent = |fields: Value| json!({"merge": {"spec": {"template": {"spec": {"containers": [fields]}}}}});
        let (resources, _) = patched(json!([
            agent(json!({"name": "agent", "image": "a"})),
            agent(json!({"name": "agent", "tty": true}))
        ]));
        let sidecar = json!({"name": "agent", "image": "a", "tty": true, "restartPolicy": "Always"});
        let pod = json!({"containers": [{"name": "c"}], "initContainers": [sidecar]});
        assert_eq!(resources[0]["spec"]["jobTemplate"]["spec"]["template"]["spec"], pod);
    }

    #[test]
    fn a_patch_that_names_the_cron_job_is_taken_as_written() {
        let (resources, _) = patched(json!([{"target": {"kind": "CronJob"}, "merge": {"spec": {"replicas": 2}}}]));
        assert_eq!(resources[0]["spec"]["replicas"], 2);
    }
}
