//! Fits pods to Pod Security `restricted`.

use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Step, Workload, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const STANDARD: &str = "Pod Security `restricted`";
const DEFAULT_USER: u32 = 12000;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// For pods that name no user: the kubelet refuses an image whose own is root or a name. Null sets none.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    run_as_user: Option<u32>,
    /// For pods that name no group. Without it, a user that the image does not know gets the group 0.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    run_as_group: Option<u32>,
    /// Set no user, so that the image's own counts. That must be a number other than 0.
    keep_image_user: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { run_as_user: Some(DEFAULT_USER), run_as_group: None, keep_image_user: false }
    }
}

struct Hardening;

impl Plugin for Hardening {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("hardening", env!("CARGO_PKG_VERSION"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        if !config.keep_image_user {
            return Ok(());
        }
        if config.run_as_user.take().is_some_and(|user| user != DEFAULT_USER) {
            let error = Diagnostic::error("`runAsUser` would replace the user that `keepImageUser` keeps");
            return Err(error.at("runAsUser").help("remove one of them"));
        }
        Ok(())
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut errors = Vec::new();
        for mut workload in step.workloads() {
            errors.extend(fnsmith_pod_security::restrict(&mut workload, STANDARD));
            let context = &mut workload.pod_spec()["securityContext"];
            if let Some(user) = config.run_as_user.filter(|_| context.get("runAsUser").is_none()) {
                context["runAsUser"] = json!(user);
            }
            if let Some(group) = config.run_as_group {
                set_group(&mut workload, group);
            }
        }
        errors.into_iter().for_each(|error| step.report(error));
        step.ask_to_recheck();
        Ok(())
    }

    fn recheck(_: &Config, step: &mut Step) -> Result<()> {
        let resources = step.resources.iter();
        let warnings: Vec<_> =
            resources.flat_map(|resource| fnsmith_pod_security::recheck(resource, STANDARD)).collect();
        warnings.into_iter().for_each(|warning| step.report(warning));
        Ok(())
    }
}

fn set_group(workload: &mut Workload<'_>, group: u32) {
    let context = &mut workload.pod_spec()["securityContext"];
    if context.get("runAsGroup").is_some() {
        return;
    }
    if context.get("runAsUser").is_some() {
        context["runAsGroup"] = json!(group);
        return;
    }
    // Some container runtimes cannot start a pod that names a group and no user.
    for container in workload.containers().filter(|container| container["securityContext"]["runAsGroup"].is_null()) {
        container["securityContext"]["runAsGroup"] = json!(group);
    }
}

fnsmith_sdk::export!(Hardening);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Value, json, testing::Test};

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

    /// The pod's user and group, and the container's group.
    fn ids(config: Value, context: Value) -> Value {
        let pod = json!({"securityContext": context, "containers": [{"name": "c"}]});
        let test = Test::new(json!({})).config(config).resource(json!({"spec": {"template": {"spec": pod}}}));
        let pod = test.run::<super::Hardening>().pod_spec();
        let (of_pod, of_container) = (&pod["securityContext"], &pod["containers"][0]["securityContext"]);
        json!([of_pod["runAsUser"], of_pod["runAsGroup"], of_container["runAsGroup"]])
    }

    #[test]
    fn the_user_and_the_group_fill_only_gaps() {
        assert_eq!(ids(json!({}), json!({})), json!([12000, null, null]));
        assert_eq!(ids(json!({"runAsGroup": 7}), json!({})), json!([12000, 7, null]));
        assert_eq!(ids(json!({"runAsGroup": 7}), json!({"runAsUser": 1, "runAsGroup": 2})), json!([1, 2, null]));
        assert_eq!(ids(json!({"keepImageUser": true}), json!({})), json!([null, null, null]));
        assert_eq!(ids(json!({"keepImageUser": true, "runAsGroup": 7}), json!({})), json!([null, null, 7]));
    }

    #[test]
    fn a_user_cannot_be_both_set_and_kept() {
        let errors =
            Test::sample().config(json!({"keepImageUser": true, "runAsUser": 5})).run::<super::Hardening>().errors();
        assert!(errors[0].contains("remove one of them"), "{errors:?}");
    }
}
