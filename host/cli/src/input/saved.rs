//! What one operator's Functions may be on: its saved revisions, and the saved versions of looked-up objects.

use std::sync::Arc;

use anyhow::{Context, ensure};
use fnsmith_cluster::saved::{BlobError, Manifest, SavedStep, fetch_blob, list_lookups, read_lookup};
use fnsmith_object::{Object, ObjectRef, sha256};
use fnsmith_pipeline::{ModuleBytes, ModuleName, Pipeline, Supplied};
use fnsmith_plan::{
    Instance,
    rollout::{Phase, Placement, StageName},
};
use fnsmith_registry::Puller;
use fnsmith_sandbox::Answer;
use jiff::Timestamp;

use super::site::Site;
use crate::options::cache_dir;

/// A looked-up object whose rollout is not at rest, as one stage has it.
pub(crate) struct HeldObject {
    pub(crate) object: ObjectRef,
    /// Its live version goes to no Function until somebody acts.
    pub(crate) is_withdrawn: bool,
    /// That for new readers comes first.
    pub(super) versions: Vec<(Placement, Answer)>,
}

/// The modules that `known` has are not fetched.
pub(super) fn revision(site: &Site, instance: &Instance, id: &Placement, known: &Pipeline) -> anyhow::Result<Pipeline> {
    let manifest = Manifest::read(&blob(site, instance, id.name())?).map_err(anyhow::Error::msg)?;
    let modules = manifest.steps.iter().map(|step| module(site, instance, step, known));
    let plugins = manifest.plugins(modules.collect::<anyhow::Result<_>>()?);
    Ok(Pipeline::new(site.host.clone(), plugins))
}

fn blob(site: &Site, instance: &Instance, digest: &str) -> anyhow::Result<ModuleBytes> {
    let Site { remote, installation, host, .. } = site;
    let bytes = remote.wait(fetch_blob(&remote.api, &installation.namespace, instance, digest, host))?;
    ensure!(sha256(&bytes) == digest, BlobError::Damaged(instance.blob_part(digest, 0)));
    Ok(Arc::new(bytes.into()))
}

fn module(site: &Site, instance: &Instance, step: &SavedStep, known: &Pipeline) -> anyhow::Result<Supplied> {
    let namesakes = known.entries().filter(|entry| entry.settings.module == step.settings.module);
    let mut modules = namesakes.filter_map(|entry| entry.module.as_ref().ok());
    if let Some(module) = modules.find(|module| sha256(module) == step.module) {
        return Ok(module.clone().into());
    }
    match (blob(site, instance, &step.module), step.settings.module_name()) {
        // A large one is saved only by its reference.
        (Err(_), Some(ModuleName::Oci(reference))) => Puller::new(cache_dir().as_deref(), &site.host)
            .pull_as_user(reference)
            .with_context(|| format!("the module of `{}`", step.name)),
        (saved, _) => Ok(saved?.into()),
    }
}

/// Those of each of `stages`.
pub(super) fn held_objects(
    site: &Site,
    instance: &Instance,
    stages: &[StageName],
) -> anyhow::Result<Vec<Vec<HeldObject>>> {
    let Site { remote, installation, .. } = site;
    let mut held: Vec<_> = stages.iter().map(|_| Vec::new()).collect();
    for config_map in remote.wait(list_lookups(&remote.api, &installation.namespace, instance))? {
        let unreadable = |why| anyhow::anyhow!("the ConfigMap {} is unreadable: {why}", config_map.name());
        let (rollout, answers) = read_lookup(&config_map).map_err(unreadable)?;
        if rollout.phase() == Phase::Complete {
            continue;
        }
        let answers = answers.into_iter().map(|(id, saved)| (id, saved.answer.map_or(Answer::Absent, Answer::Found)));
        let mut versions: Vec<_> = answers.collect();
        for (stage, held) in stages.iter().zip(&mut held) {
            let machine = rollout.state.stage(stage).rollout(Timestamp::now());
            versions.sort_by_key(|(id, _)| (Some(id) != machine.base(), id.clone()));
            let is_withdrawn = rollout.state.is_withdrawn_up_to(stage);
            held.push(HeldObject { is_withdrawn, object: rollout.object.clone(), versions: versions.clone() });
        }
    }
    Ok(held)
}
