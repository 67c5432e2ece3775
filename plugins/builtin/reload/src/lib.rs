//! Restarts pods when the content of a Secret or ConfigMap that they use changes.
//!
//! It names the revision of each in an annotation of the pod template.

mod references;

use fnsmith_runtime as _;
use fnsmith_sdk::{
    Description, Diagnostic, HELD_REVISION, Lookup, LookupRule, NoConfig, Plugin, RELOAD_ANNOTATION, Result, Step,
    UNKNOWN_REVISION, Value, json, merge, pod_template,
};
use sha2::{Digest, Sha256};

use crate::references::{CONFIG_MAP, Reference, SECRET};

struct Reload;

impl Plugin for Reload {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::transform("reload", env!("CARGO_PKG_VERSION"))
            .wants(LookupRule::new("v1", CONFIG_MAP))
            .wants(LookupRule::new("v1", SECRET))
    }

    fn run(_: &NoConfig, step: &mut Step) -> Result<()> {
        for index in 0..step.resources.len() {
            let Some(template) = pod_template(&step.resources[index]) else { continue };
            let mut revisions = json!({});
            let mut warnings = Vec::new();
            for (reference, is_needed) in references::of(&template["spec"]) {
                revisions[reference.to_string()] = match revision(&reference, step)? {
                    Some(revision) => revision.into(),
                    None if !is_needed => "absent".into(),
                    // A restart would only trade pods that run for pods that cannot start.
                    None => {
                        let cause = format!("`{reference}` does not exist, so no new pod can start");
                        warnings.push(Diagnostic::warning(cause).help("make it"));
                        HELD_REVISION.into()
                    }
                };
            }
            warnings.into_iter().for_each(|warning| step.report(warning));
            if let Some(mut workload) = step.resources[index].as_workload().filter(|_| revisions != json!({})) {
                let annotations = json!({RELOAD_ANNOTATION: revisions.to_string()});
                merge(workload.template(), &json!({"metadata": {"annotations": annotations}}));
            }
        }
        step.ask_to_recheck();
        Ok(())
    }

    /// A later step may have given the pods a Secret or ConfigMap that this one has not seen.
    fn recheck(_: &NoConfig, step: &mut Step) -> Result<()> {
        let templates = step.resources.iter().filter_map(|resource| pod_template(resource));
        let unseen: Vec<_> = templates.flat_map(unseen_references).collect();
        for reference in unseen {
            let warning =
                Diagnostic::warning(format!("a later step adds `{reference}`, so its changes restart no pod"));
            step.report(warning.help("give this plugin a higher `order`"));
        }
        Ok(())
    }
}

fn unseen_references(template: &Value) -> Vec<String> {
    let seen = template["metadata"]["annotations"][RELOAD_ANNOTATION].as_str().unwrap_or_default();
    let names = references::of(&template["spec"]).into_keys().map(|reference| reference.to_string());
    names.filter(|name| !seen.contains(&json!(name).to_string())).collect()
}

/// `None` if the object does not exist.
fn revision(Reference { kind, name }: &Reference<'_>, step: &Step) -> Result<Option<String>> {
    // One that is rendered with the workload is written with it.
    let own = step.resources.iter().find(|resource| resource.kind() == *kind && resource.name() == *name);
    let found = match own {
        Some(own) => Lookup::Found(Value::clone(own)),
        None => step.lookup("v1", kind, step.function.namespace(), name)?,
    };
    Ok(match found {
        Lookup::Found(config_map) if *kind == CONFIG_MAP => Some(digest(&config_map)),
        Lookup::Found(secret) => Some(secret["revision"].as_str().unwrap_or(UNKNOWN_REVISION).into()),
        Lookup::Absent => None,
        Lookup::Unknown => Some(UNKNOWN_REVISION.into()),
    })
}

/// Another digest would restart pods, so later releases must give the same.
fn digest(config_map: &Value) -> String {
    let content = ["data", "binaryData"].map(|key| config_map[key].as_object().cloned().unwrap_or_default());
    hex::encode(&Sha256::digest(json!(content).to_string())[..10])
}

fnsmith_sdk::export!(Reload);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{RELOAD_ANNOTATION, Value, json, testing::Test};

    use super::Reload;

    fn with_pod(pod: Value) -> Test {
        let object = |kind: &str, name: &str, content: Value| {
            let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "ns"}});
            fnsmith_sdk::merge(&mut object, &content);
            object
        };
        Test::new(json!({"metadata": {"namespace": "ns"}}))
            .resource(json!({"kind": "Deployment", "spec": {"template": {"spec": pod}}}))
            .resource(object("ConfigMap", "own", json!({"data": {"a": "1"}})))
            .object(object("ConfigMap", "own", json!({"data": {"a": "older"}})))
            .object(object(
                "ConfigMap",
                "c",
                json!({"data": {"a": "1"}, "binaryData": {}, "metadata": {"labels": {"a": "b"}}}),
            ))
            .object(object("Secret", "s", json!({"revision": "key.1"})))
    }

    fn annotation(test: Test) -> Value {
        test.run::<Reload>().resources[0]["spec"]["template"]["metadata"]["annotations"][RELOAD_ANNOTATION].clone()
    }

    #[test]
    fn it_names_the_revision_of_all_that_a_pod_reads() {
        let variable = json!({"valueFrom": {"secretKeyRef": {"name": "s"}}});
        let pod = json!({
            "containers": [{"env": [variable]}],
            "initContainers": [{"envFrom": [{"configMapRef": {"name": "c"}}]}],
            "volumes": [{"configMap": {"name": "own"}}, {"projected": {"sources": [{"secret": {"name": "no", "optional": true}}, {"secret": {"name": "lost"}}]}}, {"secret": {"secretName": "s"}}],
            "imagePullSecrets": [{"name": "only-for-pulls"}],
        });
        let digest = "1b160cd4ef564ed18954";
        let expected = json!({"ConfigMap/c": digest, "ConfigMap/own": digest, "Secret/lost": "held", "Secret/no": "absent", "Secret/s": "key.1"});
        assert_eq!(annotation(with_pod(pod.clone())), expected.to_string());
        assert!(with_pod(pod.clone()).run::<Reload>().warnings()[0].contains("`Secret/lost` does not exist"));
        assert_eq!(with_pod(pod).recheck::<Reload>().warnings().len(), 5);
    }

    #[test]
    fn a_pod_that_reads_none_is_left_alone() {
        assert_eq!(annotation(with_pod(json!({"containers": [{}]}))), Value::Null);
    }
}
