//! A CronJobTrigger becomes a CronJob whose pod calls the function.

use fnsmith_container::APPLY_SET_LABEL;
use fnsmith_sdk::{Diagnostic, Result, Step, Value, field, json, names};

use super::{
    call,
    fields::Fields,
    schedule,
    target::{FUNCTION_NAME, Target},
};
use crate::{Config, selector, settings::Settings, spec::Object};

const KEYS: [&str; 3] = [FUNCTION_NAME, "schedule", "payload"];
const NAME_ANNOTATION: &str = "kubeless.io/cronjob-name";
/// Tells the calling pods apart, since they lack the function's label.
const POD_LABEL: &str = "kubeless.fnsmith.dev/cronjob";
/// A Job's name is its CronJob's with 11 more characters, and must fit in a label.
const MAX_NAME: usize = 52;

pub(crate) fn render(config: &Config, step: &mut Step) -> Result<()> {
    let mut fields = Fields::read(step, &KEYS)?;
    let settings = Settings::look_up(config, step)?;
    let schedule = fields.required_text("schedule", "write one such as \"*/5 * * * *\" or @hourly");
    if let Some(Err(fault)) = schedule.as_deref().map(schedule::check) {
        fields.report(fault.at("spec.schedule"));
    }
    let target = Target::find(step, &mut fields);
    let metadata = &step.function["metadata"];
    // The Function's annotations are not taken, since tools keep its code or a hash of that in them.
    let mut annotations = entries(&metadata["annotations"]);
    let name = name(annotations.remove(NAME_ANNOTATION), &target, &mut fields);
    let mut labels = entries(&target.labels);
    labels.extend(entries(&metadata["labels"]));
    labels.remove(APPLY_SET_LABEL);
    labels.insert("created-by".into(), json!("kubeless"));

    let port = target.port_by_name(&settings.deployment, &mut fields);
    let timeout = target.timeout(&settings.deployment, &mut fields);
    // The pod's search path adds the cluster's domain.
    let url = format!("http://{}.{}.svc:{port}", target.name, step.function.namespace());
    let pod_spec = call::pod_spec(&call::command(&url, timeout, &mut fields), &settings);
    let pod_metadata = json!({
        "labels": pod_labels(labels.clone(), &name, &target),
        "annotations": unless_empty(pod_annotations(annotations.clone(), &mut fields)),
    });
    let job = json!({
        "activeDeadlineSeconds": timeout,
        // A call that fails may have done half its work, so it is not repeated.
        "backoffLimit": 0,
        "template": {"metadata": pod_metadata, "spec": pod_spec},
    });
    let cron_job = json!({
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name, "labels": labels, "annotations": unless_empty(annotations)},
        "spec": {
            "schedule": schedule,
            "successfulJobsHistoryLimit": 3,
            "failedJobsHistoryLimit": 1,
            "jobTemplate": {"spec": job},
        },
    });
    fields.finish(step, cron_job);
    Ok(())
}

fn entries(map: &Value) -> Object {
    map.as_object().cloned().unwrap_or_default()
}

fn unless_empty(map: Object) -> Option<Object> {
    Some(map).filter(|map| !map.is_empty())
}

/// By default it is Kubeless's, so that a takeover leaves no second CronJob firing.
fn name(annotation: Option<Value>, target: &Target, fields: &mut Fields) -> String {
    let Some(name) = annotation.as_ref().and_then(Value::as_str).filter(|name| !name.is_empty()) else {
        let name = format!("trigger-{}", target.name);
        if name.len() > MAX_NAME {
            let remedy = format!("give it a shorter one in the trigger's annotation {NAME_ANNOTATION}");
            fields.refuse(FUNCTION_NAME, too_long(&name), &remedy);
        }
        return name;
    };
    let at = field("metadata.annotations", NAME_ANNOTATION);
    if name.len() > MAX_NAME {
        fields.report(Diagnostic::error(too_long(name)).at(at).help("shorten it"));
    } else if names::object_name(name).is_err() {
        let remedy = "use lower-case letters, digits, `-` and `.`, with a letter or digit at each end";
        fields.report(Diagnostic::error(format!("`{name}` cannot be the name of a CronJob")).at(at).help(remedy));
    }
    name.into()
}

fn too_long(name: &str) -> String {
    format!("the CronJob's name `{name}` has more than {MAX_NAME} characters")
}

/// A pod that the function's Service selected would get a share of its requests. One with the Deployment's
/// labels would count for its autoscaler.
fn pod_labels(mut labels: Object, name: &str, target: &Target) -> Object {
    let selectors = [target.selector(), &selector(&target.name)];
    labels.retain(|key, _| selectors.iter().all(|selector| selector.get(key).is_none()));
    labels.insert(POD_LABEL.into(), json!(name));
    labels
}

fn pod_annotations(mut annotations: Object, fields: &mut Fields) -> Object {
    const SCRAPE: &str = "prometheus.io/scrape";
    if annotations.get(SCRAPE).is_some_and(|value| value != "false") {
        annotations.remove(SCRAPE);
        let warning = Diagnostic::warning("this annotation is left off the calling pod, which serves no metrics");
        fields.report(warning.at(field("metadata.annotations", SCRAPE)).help("remove it from the trigger"));
    }
    annotations
}
