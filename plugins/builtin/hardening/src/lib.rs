//! Fits pods to Pod Security `restricted`.

use fnsmith_sdk::{Description, Plugin, Result, Step, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// For pods that name no user: the kubelet refuses an image whose own is root or a name. Null sets none.
    #[schemars(range(min = 1))]
    run_as_user: Option<u32>,
}

impl Default for Config {
    fn default() -> Self {
        Self { run_as_user: Some(12000) }
    }
}

struct Hardening;

impl Plugin for Hardening {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("hardening", env!("CARGO_PKG_VERSION"))
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut errors = Vec::new();
        for mut workload in step.workloads() {
            errors.extend(fnsmith_pod_security::restrict(&mut workload, "Pod Security `restricted`"));
            let context = &mut workload.pod_spec()["securityContext"];
            if let Some(user) = config.run_as_user.filter(|_| context.get("runAsUser").is_none()) {
                context["runAsUser"] = json!(user);
            }
        }
        errors.into_iter().for_each(|error| step.report(error));
        Ok(())
    }
}

fnsmith_sdk::export!(Hardening);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{json, testing::Test};

    #[test]
    fn what_cannot_be_tightened_is_refused_by_name() {
        let pod = json!({"hostPID": true, "volumes": [{"name": "v", "hostPath": {}}], "containers": [{"name": "c", "securityContext": {"runAsUser": 0}}]});
        let errors = Test::new(json!({}))
            .resource(json!({"spec": {"template": {"spec": pod}}}))
            .run::<super::Hardening>()
            .errors();
        let named = ["`hostPID`", "a `hostPath` volume", "`runAsUser: 0` in the container `c`"];
        assert!(
            errors.len() == 3 && errors.iter().zip(named).all(|(error, words)| error.contains(words)),
            "{errors:?}"
        );
    }
}
