//! The function's code: where it comes from, how it is packed, and the ConfigMap that carries it.

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_sdk::{Diagnostic, Result, Value, json};
use sha2::{Digest, Sha256};

use crate::{Blueprint, runtime::Runtime, spec::Spec};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Text,
    Base64,
    Url,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Packing {
    Plain,
    Zip,
    Tar,
}

pub(crate) struct Code {
    pub(crate) module: String,
    pub(crate) entry: String,
    pub(crate) file: String,
    pub(crate) origin: Origin,
    pub(crate) packing: Packing,
    /// The archive has its own dependency file.
    pub(crate) bundles_deps: bool,
    /// In hex.
    pub(crate) checksum: Option<String>,
    /// The name of the ConfigMap that pods get the code from. It follows the content, so that an edit leaves
    /// the code of the old pods as it is, and they can start again until they are replaced.
    pub(crate) revision_name: String,
    /// That ConfigMap's data.
    files: Value,
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Code {
    pub(crate) fn new(name: &str, spec: &Spec, runtime: &Runtime) -> Result<Self> {
        let handler = |cause: String, help: &str| Diagnostic::error(cause).at("spec.handler").help(help);
        let parts = spec.handler.split_once('.');
        let Some((module, entry)) =
            parts.filter(|(module, entry)| !module.is_empty() && !entry.is_empty() && !entry.contains('.'))
        else {
            return Err(handler(format!("`{}` is no handler", spec.handler), "write MODULE.FUNCTION, with one dot"));
        };
        let has = |word: &str| spec.content_type.contains(word);
        let origin = match () {
            () if has("base64") => Origin::Base64,
            () if has("url") => Origin::Url,
            () if has("text") || spec.content_type.is_empty() => Origin::Text,
            () => {
                let error = Diagnostic::error(format!("`{}` does not say how to get the code", spec.content_type));
                return Err(error.at("spec.function-content-type").help("start it with `text`, `base64` or `url`"));
            }
        };
        let packings = [("zip", Packing::Zip), ("compressedtar", Packing::Tar)];
        let packing = packings.into_iter().find(|(word, _)| has(word)).map_or(Packing::Plain, |(_, packing)| packing);
        let file = [module, if packing == Packing::Plain { &runtime.suffix } else { "" }].concat();
        if file.len() > 253 || !file.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) {
            return Err(handler(
                format!("`{file}` cannot be a file in a ConfigMap"),
                "name the module with letters, digits, `-` and `_`",
            ));
        }
        if file == "handler" || file == runtime.dep_name {
            return Err(handler(format!("the file name `{file}` is taken in the ConfigMap"), "rename the module"));
        }
        let checksum = checksum(spec, origin)?;
        let files = files(spec, runtime, &file);
        let hash = sha256(files.to_string().as_bytes());
        Ok(Self {
            module: module.into(),
            entry: entry.into(),
            file,
            origin,
            packing,
            bundles_deps: has("deps"),
            checksum,
            revision_name: format!("{name}-code-{}", &hash[..10]),
            files,
        })
    }
}

/// Checks now what would otherwise show only as a crashing init container.
fn checksum(spec: &Spec, origin: Origin) -> Result<Option<String>> {
    let bytes = match origin {
        _ if spec.function.is_empty() => return Ok(None),
        Origin::Url => None,
        Origin::Text => Some(spec.function.clone().into_bytes()),
        Origin::Base64 => Some(BASE64_STANDARD.decode(spec.function.replace('\n', "")).map_err(|error| {
            let error = Diagnostic::error(format!("the code is not base64: {error}")).at("spec.function");
            error.help("encode it, or change `function-content-type`")
        })?),
    };
    if spec.checksum.is_empty() {
        return Ok(None);
    }
    let refuse = |cause: &str, help: String| {
        Diagnostic::error(format!("`{}` {cause}", spec.checksum)).at("spec.checksum").help(help)
    };
    let hex = spec
        .checksum
        .strip_prefix("sha256:")
        .filter(|hex| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
    let hex = hex.ok_or_else(|| refuse("is no checksum", "write `sha256:` and 64 hex digits".into()))?.to_lowercase();
    match bytes.as_deref().map(sha256).filter(|actual| *actual != hex) {
        Some(actual) => {
            Err(refuse("is not the code's checksum", format!("if the code is right, write `sha256:{actual}`")))
        }
        None => Ok(Some(hex)),
    }
}

/// The handler, the code and the dependency file.
fn files(spec: &Spec, runtime: &Runtime, file: &str) -> Value {
    let mut files = json!({"handler": spec.handler, file: spec.function});
    if !runtime.dep_name.is_empty() {
        files[&runtime.dep_name] = json!(spec.deps);
    }
    files
}

/// The revision's ConfigMap if `pod` mounts it. Kubeless names its one ConfigMap as the Function, so that
/// one is made for a pod with an image of its own, and for any that names it.
pub(crate) fn config_maps(blueprint: &Blueprint, pod: &Value) -> Vec<Value> {
    let revision =
        blueprint.code.as_ref().map(|code| code.revision_name.clone()).filter(|name| names_config_map(pod, name));
    let is_plain_wanted = revision.is_none() || names_config_map(pod, &blueprint.name);
    let plain = is_plain_wanted.then(|| blueprint.name.clone());
    let config_map = |name: String| {
        let mut object =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": blueprint.labels}});
        if let Some(code) = &blueprint.code {
            object["data"] = code.files.clone();
        }
        object
    };
    revision.into_iter().chain(plain).map(config_map).collect()
}

/// Whether a volume or a variable in this part of a pod comes from the ConfigMap `name`.
fn names_config_map(part: &Value, name: &str) -> bool {
    match part {
        Value::Array(items) => items.iter().any(|item| names_config_map(item, name)),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| key.starts_with("configMap") && value["name"] == name || names_config_map(value, name)),
        _ => false,
    }
}
