//! The init containers that fetch the code, install its dependencies and compile it.

use fnsmith_container::shell::{quote, script};
use fnsmith_sdk::{Diagnostic, Result, Value, json, list};

use crate::{
    Blueprint,
    code::{Code, Origin, Packing, sha256},
    env::{self, INSTALL_VOLUME, Variable},
    items,
    overrides::Overrides,
    runtime::Phase,
};

fn verify(hex: &str, path: &str, record: &str) -> [String; 2] {
    [format!("printf '%s  %s\\n' {hex} {path} > {record}"), format!("sha256sum -c {record}")]
}

fn prepare_steps(Blueprint { spec, runtime, .. }: &Blueprint, code: &Code) -> Vec<String> {
    let given = quote(&format!("/src/{}", code.file));
    let (mut steps, path) = match code.origin {
        Origin::Text => (Vec::new(), given.as_str()),
        Origin::Base64 => (vec![format!("base64 -d < {given} > /tmp/func.decoded")], "/tmp/func.decoded"),
        Origin::Url => {
            let curl = "curl --fail --location --globoff --silent --show-error --output /tmp/func.fromurl";
            (vec![format!("{curl} --url {}", quote(spec.function.trim()))], "/tmp/func.fromurl")
        }
    };
    steps.extend(code.checksum.iter().flat_map(|hex| verify(hex, path, "/tmp/func.sha256")));
    steps.push(match code.packing {
        Packing::Zip => format!("unzip -o {path} -d {INSTALL_VOLUME}"),
        Packing::Tar => format!("tar xf {path} -C {INSTALL_VOLUME}"),
        Packing::Plain => format!("cp {path} {}", quote(&format!("{INSTALL_VOLUME}/{}", code.file))),
    });
    if !runtime.dep_name.is_empty() && !code.bundles_deps {
        steps.push(format!("cp {} {INSTALL_VOLUME}", quote(&format!("/src/{}", runtime.dep_name))));
    }
    steps
}

/// Also adds the volumes that they mount to `pod`.
pub(crate) fn containers(
    blueprint: &Blueprint,
    code: &Code,
    pod: &mut Value,
    overrides: &mut Overrides,
) -> Result<Vec<Value>> {
    let Blueprint { name, spec, runtime, settings, .. } = blueprint;
    let sources = format!("{name}-deps");
    add_volume(pod, json!({"name": name, "emptyDir": {}}))?;
    add_volume(pod, json!({"name": sources, "configMap": {"name": code.revision_name}}))?;
    let user_env = items(&pod["containers"][0]["env"]).to_vec();
    let container = |role: &str, image: &str, steps: &[String]| -> Result<Value> {
        Ok(json!({
            "name": role,
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["sh", "-c"],
            "args": [script(steps)?],
            "volumeMounts": [{"name": name, "mountPath": INSTALL_VOLUME}],
        }))
    };
    let mut prepare = container("prepare", &settings.provision_image, &prepare_steps(blueprint, code))?;
    list(&mut prepare["volumeMounts"]).push(json!({"name": sources, "mountPath": "/src"}));
    let mut containers = vec![prepare];

    let mut add = |role: &str, phase: Phase, mut steps: Vec<String>, own: Variable| -> Result<()> {
        // The table's command is shell text, and may hold `;` or `||`.
        let command = if phase.command.trim().is_empty() { "true" } else { &phase.command };
        steps.push(if steps.is_empty() { command.into() } else { format!("{{ {command}\n}}") });
        let mut container = container(role, &phase.image, &steps)?;
        container["workingDir"] = json!(INSTALL_VOLUME);
        let variables = [Variable::install_volume(), own].into_iter().chain(phase.env.into_iter().map(Variable::from));
        container["env"] = env::combine(&user_env, variables.collect(), overrides);
        for secret in &phase.secrets {
            add_volume(pod, json!({"name": secret, "secret": {"secretName": secret}}))?;
            let mount = json!({"name": secret, "mountPath": format!("/var/run/secrets/kubeless.io/{secret}"), "readOnly": true});
            fnsmith_sdk::merge(&mut container, &json!({"volumeMounts": [mount]}));
        }
        containers.push(container);
        Ok(())
    };
    if let Some(phase) = runtime.phase("installation").filter(|_| !spec.deps.is_empty() || code.bundles_deps) {
        let file = format!("{INSTALL_VOLUME}/{}", runtime.dep_name);
        let check =
            (!spec.deps.is_empty()).then(|| verify(&sha256(spec.deps.as_bytes()), &quote(&file), "/tmp/deps.sha256"));
        let deps_file = Variable::fixed("KUBELESS_DEPS_FILE", &file, "the runtime table names that file");
        add("install", phase, check.into_iter().flatten().collect(), deps_file)?;
    }
    if let Some(phase) = runtime.phase("compilation") {
        let entry = Variable::fixed("KUBELESS_FUNC_NAME", &code.entry, "`spec.handler` names the function");
        add("compile", phase, Vec::new(), entry)?;
    }
    Ok(containers)
}

fn add_volume(pod: &mut Value, volume: Value) -> Result<()> {
    let volumes = list(&mut pod["volumes"]);
    match volumes.iter().find(|other| other["name"] == volume["name"]) {
        None => volumes.push(volume),
        Some(same)
            if *same == volume || !volume["secret"].is_null() && same["secret"]["secretName"] == volume["name"] => {}
        Some(_) => {
            let error = Diagnostic::error(format!(
                "the volume name {} is needed for the function's code or build",
                volume["name"]
            ));
            return Err(error.at("spec.deployment.spec.template.spec.volumes").help("rename that volume"));
        }
    }
    Ok(())
}
