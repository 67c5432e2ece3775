//! Labels, annotations and the replica floor that a label sets.

use fnsmith_openfaas_common::annotation_field;
use fnsmith_sdk::{Diagnostic, Step, field, names};

use crate::spec::{Spec, Strings};

/// The provider finds functions by this label, and the Service its pods.
pub(crate) const FUNCTION_LABEL: &str = "faas_function";
const SCALE_MIN: &str = "com.openfaas.scale.min";
const SCALE_MAX: &str = "com.openfaas.scale.max";

pub(crate) struct Metadata {
    pub(crate) selector: Strings,
    pub(crate) labels: Strings,
    pub(crate) pod_labels: Strings,
    pub(crate) annotations: Strings,
    pub(crate) floor: i32,
}

impl Metadata {
    pub(crate) fn new(spec: &Spec, step: &mut Step) -> Self {
        let controller = step.function.name().to_owned();
        if let Err(rule) = names::label_value(&controller) {
            let error = Diagnostic::error(format!("`{controller}` cannot be the value of the label `controller`"));
            step.report(error.at("metadata.name").help(rule));
        }
        check_syntax(spec, step);
        warn_of_misplaced(spec, step);

        let selector = Strings::from([("app".into(), spec.name.clone()), ("controller".into(), controller)]);
        let mut labels = spec.labels.clone();
        labels.insert(FUNCTION_LABEL.into(), spec.name.clone());
        let mut pod_labels = labels.clone();
        pod_labels.extend(selector.clone());
        for (key, value) in spec.labels.iter().filter(|(key, value)| pod_labels.get(*key) != Some(value)) {
            let warning =
                Diagnostic::warning(format!("the label `{key}` selects the pods, so they do not get `{value}`"));
            step.report(
                warning.at(field("spec.labels", key)).help("use another key, such as `app.kubernetes.io/name`"),
            );
        }
        let mut annotations = spec.annotations.clone();
        annotations.entry("prometheus.io.scrape".into()).or_insert_with(|| "false".into());
        Self { selector, labels, pod_labels, annotations, floor: floor(spec, step) }
    }
}

fn check_syntax(spec: &Spec, step: &mut Step) {
    for (key, value) in &spec.labels {
        for (text, part, check) in [(key, "key", names::label_key(key)), (value, "value", names::label_value(value))] {
            if let Err(rule) = check {
                step.report(
                    Diagnostic::error(format!("`{text}` is no valid label {part}"))
                        .at(field("spec.labels", key))
                        .help(rule),
                );
            }
        }
    }
    for key in spec.annotations.keys() {
        // The API server ignores case in annotation keys.
        let rule = match names::label_key(&key.to_ascii_lowercase()) {
            Err(rule) => rule,
            Ok(()) if key.starts_with("fnsmith.dev/") => "fnsmith's own annotations go in `metadata.annotations`",
            Ok(()) => continue,
        };
        step.report(
            Diagnostic::error(format!("`{key}` is no valid annotation key")).at(annotation_field(key)).help(rule),
        );
    }
}

/// OpenFaaS reads each setting from one map only, and ignores it in the other without a word.
fn warn_of_misplaced(spec: &Spec, step: &mut Step) {
    const ANNOTATIONS: [&str; 4] =
        ["com.openfaas.profile", "com.openfaas.serviceaccount", "com.openfaas.health.", "com.openfaas.ready."];
    for key in spec.labels.keys().filter(|key| ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix))) {
        let warning = Diagnostic::warning(format!("`{key}` has no effect as a label")).at(field("spec.labels", key));
        step.report(warning.help("move it to `spec.annotations`"));
    }
    for key in spec.annotations.keys().filter(|key| key.starts_with("com.openfaas.scale.")) {
        let warning = Diagnostic::warning(format!("`{key}` has no effect as an annotation")).at(annotation_field(key));
        step.report(warning.help("move it to `spec.labels`"));
    }
}

fn floor(spec: &Spec, step: &mut Step) -> i32 {
    let minimum = spec.labels.get(SCALE_MIN).map_or(0, |text| {
        text.parse::<i32>().ok().filter(|count| *count >= 0).unwrap_or_else(|| {
            let warning = Diagnostic::warning(format!("`{text}` is no replica count, so it is ignored"));
            step.report(warning.at(field("spec.labels", SCALE_MIN)).help("write a whole number, such as \"2\""));
            0
        })
    });
    let maximum = spec.labels.get(SCALE_MAX).and_then(|text| text.parse::<i32>().ok());
    if let Some(maximum) = maximum.filter(|maximum| minimum > *maximum && minimum > 0) {
        let warning = Diagnostic::warning(format!("`{minimum}` is above `{SCALE_MAX}`, which is `{maximum}`"));
        step.report(warning.at(field("spec.labels", SCALE_MIN)).help("lower the one, or raise the other"));
    }
    let floor = minimum.max(spec.replicas.unwrap_or(0)).max(1);
    if let Some(replicas) = spec.replicas.filter(|replicas| *replicas != floor) {
        let warning = Diagnostic::warning(format!("`{replicas}` is below the least count, so {floor} is used"));
        step.report(warning.at("spec.replicas").help("remove it"));
    }
    floor
}
