//! Mounts the Function's Secrets. Those of a registry type are left to `pull-secrets`.

use std::collections::BTreeMap;

use fnsmith_sdk::{Diagnostic, Lookup, Result, Step, Value, json, list, names};

use crate::spec::Spec;

const MOUNT_PATH: &str = "/var/openfaas/secrets";
const VOLUME_SUFFIX: &str = "-projected-secrets";

pub(crate) fn mount(pod: &mut Value, container: &mut Value, spec: &Spec, step: &mut Step) -> Result<()> {
    let mut sources = Vec::new();
    let mut holders: BTreeMap<String, &str> = BTreeMap::new();
    for (index, name) in spec.secrets.iter().enumerate() {
        let at = format!("spec.secrets[{index}]");
        if spec.secrets[..index].contains(name) {
            continue;
        }
        if let Err(rule) = names::object_name(name) {
            step.report(Diagnostic::error(format!("`{name}` cannot be the name of a Secret")).at(at).help(rule));
            continue;
        }
        match step.secret(name)? {
            Lookup::Found(secret) if secret.is_registry() => continue,
            Lookup::Found(secret) => {
                for key in secret.keys {
                    if let Some(other) = holders.insert(key.clone(), name) {
                        let error =
                            Diagnostic::error(format!("the Secrets `{other}` and `{name}` both have the key `{key}`"));
                        let help = format!("each key becomes a file in {MOUNT_PATH}, so rename one");
                        step.report(error.at(&*at).help(help).reason("SecretKeyClash"));
                    }
                }
            }
            Lookup::Absent => {
                let namespace = step.function.namespace();
                let error = Diagnostic::error(format!("there is no Secret `{name}` in the namespace `{namespace}`"));
                step.report(error.at(at).help("create it, or take it off the list").reason("SecretMissing"));
            }
            Lookup::Unknown => {
                let warning = Diagnostic::warning(format!(
                    "the Secret `{name}` cannot be seen, so it is taken as Opaque and mounted"
                ));
                step.report(warning.at(at).help("to have its type checked offline, add it to the inputs"));
            }
        }
        // No `items`: a new key then reaches the pods without a restart.
        sources.push(json!({"secret": {"name": name}}));
    }
    if !sources.is_empty() {
        // The provider knows the volume by this name, which is cut only where it would be invalid.
        let prefix: String = spec.name.chars().take(63 - VOLUME_SUFFIX.len()).collect();
        let volume = prefix + VOLUME_SUFFIX;
        list(&mut pod["volumes"]).push(json!({"name": volume, "projected": {"sources": sources}}));
        list(&mut container["volumeMounts"]).push(json!({"name": volume, "mountPath": MOUNT_PATH, "readOnly": true}));
    }
    Ok(())
}
