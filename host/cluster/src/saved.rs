//! Reads what an operator has saved of its revisions and of looked-up objects. The operator and `fnsmith explain`
//! both read it here.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{ObjectRef, sha256, text};
use fnsmith_pipeline::{Entry, Host, PluginSet, Settings, Supplied, gunzip};
use fnsmith_plan::{
    Instance,
    rollout::{FORMAT, LOOKUP_KEY, LookupRollout, Placement},
};
use fnsmith_sandbox::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{api::Api, error::ApiError, resource::Collection};

/// No object is larger.
const LARGEST_VERSION: Bytes = Bytes(8 << 20);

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
        let version = unpack(text(packed)).filter(|saved| version_name(&rollout.object, saved.answer.as_deref()) == id);
        let version = version.ok_or_else(|| format!("its version {id} is damaged"))?;
        versions.insert(id, version);
    }
    if rollout.state.stable.as_ref().is_none_or(|good| !versions.contains_key(good)) {
        return Err("it lacks the last good version".into());
    }
    Ok((rollout, versions))
}

fn unpack(packed: &str) -> Option<SavedAnswer> {
    serde_json::from_slice(&gunzip(&BASE64_STANDARD.decode(packed).ok()?, LARGEST_VERSION).ok()?).ok()
}
