//! A set of plugins with their settings and modules, built-ins included, named by its content.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fnsmith_cluster::saved::{Manifest, SavedStep};
use fnsmith_object::sha256;
use fnsmith_pipeline::{Entry, Host, ModuleBytes, ModuleName, Pipeline, Supplied, Trust};
use fnsmith_plan::{
    rollout::{FORMAT, GoodRevision, Placement, Proof},
    short_digest,
};
use jiff::Timestamp;
use serde_json::{Value, json};

/// A larger `oci://` module is saved only while Functions may be on it. An `undo` pulls it again.
const MAX_PULLED_IN_HISTORY: usize = 1 << 20;

/// What the signature of `reference` is saved under. The manifest does not name it, so that signing again makes no
/// new revision. Other keys give another name, since they may need another signature.
pub(super) fn signature_name(reference: &str, trust: &Trust) -> String {
    sha256(json!([reference, trust.keys]).to_string().as_bytes())
}

fn signatures(pipeline: &Pipeline, trust: &Trust) -> Vec<(String, ModuleBytes)> {
    let named = |entry: &Entry| match entry.settings.module_name()? {
        ModuleName::Oci(reference) => Some((signature_name(reference, trust), entry.signature.clone()?)),
        ModuleName::Builtin(_) => None,
    };
    pipeline.entries().filter_map(named).collect()
}

pub(crate) struct Revision {
    /// `None` if a plugin does not load.
    pub(crate) id: Option<Placement>,
    pub(crate) pipeline: Arc<Pipeline>,
    pub(super) manifest: Manifest,
    /// The manifest and the modules by their digests, and the signatures by their [names](signature_name).
    pub(super) blobs: BTreeMap<String, ModuleBytes>,
    /// It runs this release's built-ins in place of those that it was saved with.
    pub(super) has_other_builtins: bool,
}

impl Revision {
    pub(crate) fn new(pipeline: Pipeline, trust: &Trust) -> Self {
        let mut blobs = BTreeMap::new();
        let mut keep = |bytes: &ModuleBytes| {
            let digest = sha256(bytes);
            blobs.insert(digest.clone(), bytes.clone());
            digest
        };
        let mut steps = Vec::new();
        for entry in pipeline.entries() {
            let Ok(module) = &entry.module else { continue };
            steps.push(SavedStep {
                name: entry.name.clone(),
                default: entry.is_default,
                settings: entry.settings.clone(),
                module: keep(module),
            });
        }
        let manifest = Manifest { format: FORMAT, steps };
        let id = keep(&Arc::new(to_bytes(&manifest).into()));
        blobs.extend(signatures(&pipeline, trust));
        Self { id: Some(Placement::new(&id)), pipeline: pipeline.into(), manifest, blobs, has_other_builtins: false }
    }

    /// A saved revision keeps its name and bytes, however this release would write its manifest. `modules` are what
    /// its steps run, in their order.
    pub(super) fn restore(
        id: &Placement,
        manifest: Manifest,
        mut blobs: BTreeMap<String, ModuleBytes>,
        modules: Vec<Supplied>,
        host: Arc<Host>,
    ) -> Self {
        let is_other = |(step, supplied): (&SavedStep, &Supplied)| blobs.get(&step.module) != Some(&supplied.module);
        let has_other_builtins = manifest.steps.iter().zip(&modules).any(is_other);
        let pipeline = Pipeline::new(host.clone(), manifest.plugins(modules));
        blobs.extend(signatures(&pipeline, &host.trust));
        Self { id: Some(id.clone()), pipeline: pipeline.into(), manifest, blobs, has_other_builtins }
    }

    /// The module that some step names in this way.
    pub(crate) fn module(&self, name: &str) -> Option<Supplied> {
        let mut naming = self.pipeline.entries().filter(|entry| entry.settings.module.as_deref() == Some(name));
        naming
            .find_map(|entry| Some(Supplied { module: entry.module.clone().ok()?, signature: entry.signature.clone() }))
    }

    /// Whether a registry has the module with this digest, for each step that needs it.
    pub(super) fn can_pull(&self, digest: &str) -> bool {
        let mut users = self.manifest.steps.iter().filter(|step| step.module == digest).peekable();
        users.peek().is_some() && users.all(|step| matches!(step.settings.module_name(), Some(ModuleName::Oci(_))))
    }

    /// The user's plugins that `other` lacks, or has in another form.
    pub(super) fn changed_since(&self, other: &Self) -> Vec<String> {
        let known: Vec<_> = other.manifest.steps.iter().map(|step| json!(step)).collect();
        let changed = self.manifest.steps.iter().filter(|step| !step.default && !known.contains(&json!(step)));
        changed.map(|step| step.name.clone()).collect()
    }

    /// Its entry in the history, where it follows `earlier`. `None` if a plugin does not load.
    pub(super) fn as_good(&self, earlier: Option<&Self>, proof: Proof, since: Timestamp) -> Option<GoodRevision> {
        let both_ways =
            earlier.into_iter().flat_map(|earlier| [self.changed_since(earlier), earlier.changed_since(self)]);
        let changes: BTreeSet<_> = both_ways.flatten().collect();
        let kept =
            self.blobs.iter().filter(|(digest, bytes)| bytes.len() <= MAX_PULLED_IN_HISTORY || !self.can_pull(digest));
        let blobs = kept.map(|(digest, bytes)| (short_digest(digest).into(), bytes.len())).collect();
        Some(GoodRevision { revision: self.id.clone()?, since, proof, changes: changes.into_iter().collect(), blobs })
    }

    /// Whether the two differ at most in the built-ins that fnsmith brought along.
    pub(super) fn has_same_user_plugins(&self, other: &Self) -> bool {
        user_steps(&self.manifest) == user_steps(&other.manifest)
    }
}

/// By way of a `Value`, whose keys are sorted, so that the order of our fields does not matter.
fn to_bytes(manifest: &Manifest) -> Vec<u8> {
    json!(manifest).to_string().into_bytes()
}

fn user_steps(manifest: &Manifest) -> Vec<Value> {
    let written = |step: &SavedStep| {
        let own_module = (!step.settings.names_builtin()).then_some(&step.module);
        json!([step.name, step.settings, own_module])
    };
    manifest.steps.iter().filter(|step| !step.default).map(written).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `modules` are the digests of a default step, a user's built-in and a user's own module.
    fn as_users_wrote_it(modules: [&str; 3], config: &str) -> Vec<Value> {
        let steps = json!([
            {"name": "a", "default": true, "module": modules[0], "settings": {"module": "builtin:a"}},
            {"name": "b", "default": false, "module": modules[1], "settings": {"module": "builtin:b", "config": config}},
            {"name": "c", "default": false, "module": modules[2], "settings": {}},
        ]);
        user_steps(&serde_json::from_value(json!({"format": 1, "steps": steps})).unwrap())
    }

    #[test]
    fn other_built_ins_are_no_change_by_the_user() {
        let original = as_users_wrote_it(["1", "1", "1"], "x");
        assert_eq!(as_users_wrote_it(["2", "2", "1"], "x"), original);
        assert_ne!(as_users_wrote_it(["1", "1", "2"], "x"), original);
        assert_ne!(as_users_wrote_it(["1", "1", "1"], "y"), original);
    }

    /// With another id, the same plugins would count as a new revision after an upgrade.
    #[test]
    fn a_revisions_id_is_that_of_format_1() {
        let selector = json!({"matchLabels": {"k": "v"}, "matchExpressions": [{"key": "e", "operator": "Exists"}]});
        let every_setting = json!({
            "module": "builtin:patch", "pullSecret": "s", "replaces": "r", "order": 7, "writes": ["spec.replicas"],
            "lookups": [{"apiVersion": "v1", "kind": "Secret"}], "config": {"z": 1, "a": 2},
            "match": {"kinds": ["a.b/Function"], "namespaces": ["n"], "selector": selector},
        });
        let steps = json!([
            {"name": "bare", "default": true, "module": "1", "settings": {}},
            {"name": "full", "default": false, "module": "2", "settings": every_setting},
        ]);
        let manifest: Manifest = serde_json::from_value(json!({"format": FORMAT, "steps": steps})).unwrap();
        assert_eq!(sha256(&to_bytes(&manifest)), "13c3859147475cd6aa37e8762e81e22c78a1811127a5ed6aa038676d4580dc9e");
    }
}
