//! A set of plugins with their settings and modules, built-ins included, named by its content.

use std::{collections::BTreeMap, sync::Arc};

use fnsmith_pipeline::{Entry, Host, ModuleBytes, Pipeline, PluginSet, Settings, identity::text};
use fnsmith_sandbox::sha256;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::state::FORMAT;

#[derive(Deserialize, Serialize)]
pub(super) struct Manifest {
    pub(super) format: u32,
    pub(super) steps: Vec<Step>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Step {
    name: String,
    default: bool,
    /// `plugin.yaml`, with its defaults filled in.
    settings: Settings,
    /// The module's SHA-256.
    pub(super) module: String,
}

pub(crate) struct Revision {
    /// `None` if a plugin does not load.
    pub(crate) id: Option<String>,
    pub(crate) pipeline: Arc<Pipeline>,
    pub(super) manifest: Manifest,
    /// The manifest and the modules, by digest.
    pub(super) blobs: BTreeMap<String, ModuleBytes>,
}

impl Revision {
    pub(crate) fn new(pipeline: Pipeline) -> Self {
        let (mut blobs, mut steps) = (BTreeMap::new(), Vec::new());
        for entry in pipeline.entries() {
            let Ok(bytes) = &entry.module else { continue };
            let module = sha256(bytes);
            blobs.insert(module.clone(), bytes.clone());
            steps.push(Step {
                name: entry.name.clone(),
                default: entry.is_default,
                settings: entry.settings.clone(),
                module,
            });
        }
        let manifest = Manifest { format: FORMAT, steps };
        let bytes = json!(manifest).to_string().into_bytes();
        let id = sha256(&bytes);
        blobs.insert(id.clone(), Arc::new(bytes.into()));
        Self { id: Some(id), pipeline: pipeline.into(), manifest, blobs }
    }

    /// A saved revision keeps its name and bytes, however this release would write its manifest.
    pub(super) fn restore(id: &str, manifest: Manifest, blobs: BTreeMap<String, ModuleBytes>, host: Arc<Host>) -> Self {
        let entries = manifest.steps.iter().filter_map(|step| {
            let module = Ok(blobs.get(&step.module)?.clone());
            Some(Entry {
                name: step.name.clone(),
                is_default: step.default,
                text: "".into(),
                settings: step.settings.clone(),
                module,
            })
        });
        let pipeline = Pipeline::new(host, PluginSet(entries.collect()));
        Self { id: Some(id.into()), pipeline: pipeline.into(), manifest, blobs }
    }

    /// The user's plugins that `other` lacks, or has in another form.
    pub(super) fn changed_since(&self, other: &Self) -> Vec<&str> {
        let known: Vec<_> = other.manifest.steps.iter().map(|step| json!(step)).collect();
        let changed = self.manifest.steps.iter().filter(|step| !step.default && !known.contains(&json!(step)));
        changed.map(|step| step.name.as_str()).collect()
    }
}

/// Tells whether the operator has seen these plugin ConfigMaps, with no need to load them.
pub fn fingerprint(config_maps: &[Value]) -> String {
    let contents =
        config_maps.iter().map(|found| (text(&found["metadata"]["name"]), [&found["data"], &found["binaryData"]]));
    sha256(&serde_json::to_vec(&contents.collect::<BTreeMap<_, _>>()).unwrap_or_default())
}
