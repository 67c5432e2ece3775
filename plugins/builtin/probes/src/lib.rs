//! Liveness and readiness probes. `com.openfaas.health.http.*` annotations set both, and
//! `com.openfaas.ready.http.*` overrides them for readiness.

use fnsmith_openfaas_common::{annotation_field, annotations, for_functions, seconds};
use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Step, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const HEALTH: &str = "com.openfaas.health.http.";
const READY: &str = "com.openfaas.ready.http.";

/// Annotation suffix, probe field and least value. Of two spellings, the later one wins.
const SETTINGS: [(&str, &str, i32); 6] = [
    ("initialDelay", "initialDelaySeconds", 0),
    ("initialDelaySeconds", "initialDelaySeconds", 0),
    ("periodSeconds", "periodSeconds", 1),
    ("timeoutSeconds", "timeoutSeconds", 1),
    ("failureThreshold", "failureThreshold", 1),
    ("successThreshold", "successThreshold", 1),
];

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// False looks for the watchdog's lock file instead, unless the Function names a path.
    http_probe: bool,
    liveness: Timing,
    readiness: Timing,
}

impl Default for Config {
    fn default() -> Self {
        Self { http_probe: true, liveness: Timing::default(), readiness: Timing::default() }
    }
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Timing {
    initial_delay_seconds: u16,
    #[schemars(range(min = 1))]
    period_seconds: u16,
    #[schemars(range(min = 1))]
    timeout_seconds: u16,
    #[schemars(range(min = 1))]
    failure_threshold: u16,
    #[schemars(range(min = 1))]
    success_threshold: u16,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            initial_delay_seconds: 2,
            period_seconds: 2,
            timeout_seconds: 1,
            failure_threshold: 3,
            success_threshold: 1,
        }
    }
}

struct Probes;

impl Plugin for Probes {
    type Config = Config;

    fn describe() -> Description {
        for_functions(Description::transform("probes", env!("CARGO_PKG_VERSION")))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        if config.liveness.success_threshold == 1 {
            return Ok(());
        }
        let error = Diagnostic::error("Kubernetes allows a liveness probe only the success threshold 1");
        Err(error.at("liveness.successThreshold").help("remove it"))
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let annotations = annotations(&step.function);
        let mut findings = unknown_annotations(&annotations);
        let [liveness, readiness] = [(&config.liveness, &[HEALTH][..]), (&config.readiness, &[HEALTH, READY])]
            .map(|(timing, prefixes)| probe(config, timing, prefixes, &annotations, &mut findings));
        findings.into_iter().for_each(|finding| step.report(finding));
        for resource in &mut step.resources {
            resource.edit_container_fields(&[], |container| {
                container["livenessProbe"] = liveness.clone();
                container["readinessProbe"] = readiness.clone();
            });
        }
        Ok(())
    }
}

fn settings(prefix: &str) -> &'static [(&'static str, &'static str, i32)] {
    if prefix == READY { &SETTINGS } else { &SETTINGS[..SETTINGS.len() - 1] }
}

fn probe(
    config: &Config,
    timing: &Timing,
    prefixes: &[&str],
    annotations: &Value,
    findings: &mut Vec<Diagnostic>,
) -> Value {
    let mut probe = json!(timing);
    let mut path = config.http_probe.then_some("/_/health");
    for prefix in prefixes {
        path = annotations[[prefix, "path"].concat()].as_str().or(path);
        for (suffix, field, least) in settings(prefix) {
            let key = [*prefix, suffix].concat();
            let Some(text) = annotations[&key].as_str() else { continue };
            let (number, example) = match field.ends_with("Seconds") {
                true => (seconds(text), "a time, such as `5` or `5s`"),
                false => (text.trim().parse().ok(), "a count, such as `3`"),
            };
            match number.filter(|number| number >= least) {
                Some(number) => probe[field] = json!(number),
                None => {
                    let error =
                        Diagnostic::error(format!("`{text}` is no valid `{suffix}`")).at(annotation_field(&key));
                    let error = error.help(format!("write {example}, of at least {least}"));
                    if !findings.contains(&error) {
                        findings.push(error);
                    }
                }
            }
        }
    }
    match path {
        Some(path) => probe["httpGet"] = json!({"path": if path.is_empty() { "/" } else { path }, "port": 8080}),
        None => probe["exec"] = json!({"command": ["cat", "/tmp/.lock"]}),
    }
    probe
}

fn unknown_annotations(annotations: &Value) -> Vec<Diagnostic> {
    let keys = annotations.as_object().into_iter().flat_map(|annotations| annotations.keys());
    let unknown = keys.filter_map(|key| {
        let (prefix, suffix) =
            [HEALTH, READY].into_iter().find_map(|prefix| Some((prefix, key.strip_prefix(prefix)?)))?;
        let known: Vec<_> = settings(prefix).iter().map(|setting| setting.0).chain(["path"]).collect();
        (!known.contains(&suffix)).then(|| {
            let warning = Diagnostic::warning(format!("`{suffix}` is no setting of this probe, so it is ignored"));
            warning.at(annotation_field(key)).help(format!("use one of {}", known.join(", ")))
        })
    });
    unknown.collect()
}

fnsmith_sdk::export!(Probes);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{
        Value, json,
        testing::{Output, Test},
    };

    fn probe(annotations: Value) -> Output {
        Test::sample().function(json!({"spec": {"annotations": annotations}})).run::<super::Probes>()
    }

    #[test]
    fn ready_annotations_leave_liveness_alone() {
        let container = probe(json!({
            "com.openfaas.health.http.timeoutSeconds": "4s",
            "com.openfaas.ready.http.timeoutSeconds": "9",
            "com.openfaas.ready.http.successThreshold": "2",
        }))
        .container();
        let read = |probe: &str| json!([container[probe]["timeoutSeconds"], container[probe]["successThreshold"]]);
        assert_eq!((read("livenessProbe"), read("readinessProbe")), (json!([4, 1]), json!([9, 2])));
    }

    #[test]
    fn a_bad_value_is_one_error_and_a_bad_key_one_warning() {
        let output =
            probe(json!({"com.openfaas.health.http.periodSeconds": "0", "com.openfaas.ready.http.period": "1"}));
        assert_eq!((output.errors().len(), output.warnings().len()), (1, 1));
    }
}
