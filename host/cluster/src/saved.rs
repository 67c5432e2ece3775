//! Reads what an operator has saved: its revisions, the versions of looked-up objects, and what it last accepted.
//! The operator and the commands both read it here.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{ObjectRef, sha256, text};
use fnsmith_pipeline::{Entry, Host, PluginSet, Settings, Supplied, gunzip};
use fnsmith_plan::{
    Accepted, Instance,
    rollout::{FORMAT, LOOKUP_KEY, LOOKUP_LABEL, LookupRollout, Placement},
};
use fnsmith_sandbox::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    api::Api,
    error::ApiError,
    resource::{Collection, Filter},
};

/// No object is larger.
const LARGEST_VERSION: Bytes = Bytes(8 << 20);
const LARGEST_ACCEPTED: Bytes = Bytes(64 << 20);
pub const ACCEPTED_KEY: &str = "accepted.json.gz";

/// The steps of a revision. Its digest is the revision's name.
#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub format: u32,
    pub steps: Vec<SavedStep>,
}

#[derive(Deserialize, Serialize)]
pub struct SavedStep {
    pub name: String,
    pub default: bool,
    /// `plugin.yaml`, with its defaults filled in.
    pub settings: Settings,
    /// The module's SHA-256.
    pub module: String,
}

impl Manifest {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let manifest = serde_json::from_slice::<Self>(bytes).ok().filter(|manifest| manifest.format == FORMAT);
        manifest.ok_or_else(|| format!("its manifest is not of the format {FORMAT}"))
    }

    /// `modules` are what its steps run, in their order.
    pub fn plugins(&self, modules: Vec<Supplied>) -> PluginSet {
        let entries = self.steps.iter().zip(modules).map(|(step, Supplied { module, signature })| Entry {
            name: step.name.clone(),
            is_default: step.default,
            text: "".into(),
            origin: None,
            settings: step.settings.clone(),
            module: Ok(module),
            signature,
        });
        PluginSet(entries.collect())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("the ConfigMap {0} is missing")]
    Missing(String),
    #[error("the ConfigMap {0} is damaged")]
    Damaged(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// The number of ConfigMaps that hold a blob, as any of them says.
pub fn part_count(part: &Value) -> usize {
    text(&part["data"]["parts"]).parse().unwrap_or(1)
}

/// The blob that `instance` has saved under `digest`, unpacked. The caller checks that it has that digest.
pub async fn fetch_blob(
    api: &Api,
    namespace: &str,
    instance: &Instance,
    digest: &str,
    host: &Host,
) -> Result<Vec<u8>, BlobError> {
    let mut packed = Vec::new();
    for index in 0.. {
        let name = instance.blob_part(digest, index);
        // A revision has many parts. Were one error to start them all again, a rough server might never give them.
        let part = api.patient().fetch(Collection::config_maps(namespace).get(&name)).await?;
        let part = part.ok_or(BlobError::Missing(name))?;
        packed.extend(BASE64_STANDARD.decode(text(&part["binaryData"]["part"])).unwrap_or_default());
        if index + 1 >= part_count(&part) {
            break;
        }
    }
    gunzip(&packed, host.sandbox.limits().module).map_err(|_| BlobError::Damaged(instance.blob_part(digest, 0)))
}

/// What a lookup has answered at one time.
#[derive(Deserialize)]
pub struct SavedAnswer {
    /// As plugins see it. `None` if there was no such object.
    pub answer: Option<String>,
    pub generation: Option<i64>,
}

/// The name of one version of a looked-up object.
pub fn version_name(object: &ObjectRef, answer: Option<&str>) -> Placement {
    let named = format!("{} {object} {}", object.api_version, answer.unwrap_or_default());
    Placement::new(&sha256(named.as_bytes()))
}

/// The ConfigMaps in which `instance` has saved looked-up objects.
pub async fn list_lookups(api: &Api, namespace: &str, instance: &Instance) -> Result<Vec<Value>, ApiError> {
    let selector = format!("{LOOKUP_LABEL}={}", instance.label());
    api.list(&Collection::config_maps(namespace), Filter::labels(&selector)).await
}

/// The rollout of one looked-up object and its versions, from their ConfigMap.
pub fn read_lookup(config_map: &Value) -> Result<(LookupRollout, HashMap<Placement, SavedAnswer>), String> {
    let rollout: LookupRollout =
        serde_json::from_str(text(&config_map["data"][LOOKUP_KEY])).map_err(|error| error.to_string())?;
    if rollout.state.format != FORMAT {
        return Err(format!("it has the format {}, and this fnsmith knows {FORMAT}", rollout.state.format));
    }
    let mut versions = HashMap::new();
    for (id, packed) in config_map["binaryData"].as_object().into_iter().flatten() {
        let id = Placement::new(id);
        let version = unpack::<SavedAnswer>(packed, LARGEST_VERSION)
            .filter(|saved| version_name(&rollout.object, saved.answer.as_deref()) == id);
        let version = version.ok_or_else(|| format!("its version {id} is damaged"))?;
        versions.insert(id, version);
    }
    if rollout.state.stable.as_ref().is_none_or(|good| !versions.contains_key(good)) {
        return Err("it lacks the last good version".into());
    }
    Ok((rollout, versions))
}

/// The name of the ConfigMap. It is the same for every shard, and for every version of the Function's kind.
pub fn accepted_name(function: &ObjectRef) -> String {
    let identity = format!("{}/{}", function.group_kind(), function.qualified_name());
    format!("fnsmith-accepted-{}", &sha256(identity.as_bytes())[..20])
}

/// `None` if there is none, or it is damaged.
pub async fn fetch_accepted(api: &Api, namespace: &str, function: &ObjectRef) -> Result<Option<Accepted>, ApiError> {
    let config_map = api.fetch(Collection::config_maps(namespace).get(&accepted_name(function))).await?;
    Ok(config_map.and_then(|config_map| unpack(&config_map["binaryData"][ACCEPTED_KEY], LARGEST_ACCEPTED)))
}

fn unpack<T: DeserializeOwned>(packed: &Value, limit: Bytes) -> Option<T> {
    serde_json::from_slice(&gunzip(&BASE64_STANDARD.decode(text(packed)).ok()?, limit).ok()?).ok()
}
