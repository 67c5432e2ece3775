//! Loads a saved revision. Whoever can write ConfigMaps can forge one, so its modules need the same trust as a
//! plugin's.

use std::{collections::BTreeMap, sync::Arc};

use fnsmith_cluster::saved::{Manifest, SavedStep};
use fnsmith_object::sha256;
use fnsmith_pipeline::{ModuleBytes, ModuleName, NotPulled, Supplied};
use fnsmith_plan::rollout::Placement;
use fnsmith_registry::is_signed;

use super::{LoadError, Store};
use crate::{
    compute::compute,
    rollout::revision::{Revision, signature_name},
};

/// The blobs of one revision, as they are read.
struct Blobs<'a> {
    store: &'a Store,
    /// What this one has is not fetched.
    known: &'a Revision,
    read: BTreeMap<String, ModuleBytes>,
}

impl Blobs<'_> {
    async fn get(&mut self, digest: &str) -> Result<ModuleBytes, LoadError> {
        if let Some(bytes) = self.read.get(digest) {
            return Ok(bytes.clone());
        }
        let bytes = self.store.blob(digest, self.known).await?;
        if sha256(&bytes) != digest {
            return Err(self.store.damaged(digest));
        }
        self.read.insert(digest.into(), bytes.clone());
        Ok(bytes)
    }
}

/// `None` for a blob that is lost, or was never saved.
fn unless_lost(blob: Result<ModuleBytes, LoadError>) -> Result<Option<ModuleBytes>, LoadError> {
    match blob {
        Err(LoadError::Lost(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl Store {
    /// The blobs that `known` has are not fetched.
    pub(in crate::rollout) async fn load(
        &self,
        id: &Placement,
        known: &Arc<Revision>,
    ) -> Result<Arc<Revision>, LoadError> {
        if known.id.as_ref() == Some(id) {
            return Ok(known.clone());
        }
        let mut blobs = Blobs { store: self, known, read: BTreeMap::new() };
        let bytes = blobs.get(id.name()).await?;
        let manifest = Manifest::read(&bytes).map_err(LoadError::Lost)?;
        let mut modules = Vec::new();
        for step in &manifest.steps {
            modules.push(self.module(step, &mut blobs).await?);
        }
        let revision = Revision::restore(id, manifest, blobs.read, modules, self.host.clone());
        match self.kinds.prepare(&revision.pipeline).await.first() {
            Some(fault) if fault.transient || fault.is_slow_to_compile => Err(LoadError::Later(fault.to_string())),
            Some(fault) => Err(LoadError::Lost(fault.to_string())),
            None => Ok(revision.into()),
        }
    }

    /// What `step` is to run.
    async fn module(&self, step: &SavedStep, blobs: &mut Blobs<'_>) -> Result<Supplied, LoadError> {
        let untrusted =
            |why: &str| LoadError::Untrusted(format!("the module of `{}` {why} (--trusted-key)", step.name));
        match step.settings.module_name() {
            Some(ModuleName::Oci(reference)) => self.pulled(step, reference, blobs).await,
            _ if !self.host.trust.wants_signatures() => Ok(blobs.get(&step.module).await?.into()),
            // Nothing shows that saved bytes are those of an earlier release.
            Some(ModuleName::Builtin(name)) => {
                blobs.get(&step.module).await?;
                Ok(self.host.catalogue.module(name).ok_or_else(|| untrusted("is no built-in of this release"))?.into())
            }
            None => Err(untrusted("is inline, and only a signed one may run")),
        }
    }

    /// From what is saved, if that is enough, and else from its registry.
    async fn pulled(&self, step: &SavedStep, reference: &str, blobs: &mut Blobs<'_>) -> Result<Supplied, LoadError> {
        let trust = &self.host.trust;
        if let Some(module) = unless_lost(blobs.get(&step.module).await)? {
            if !trust.wants_signatures() {
                return Ok(module.into());
            }
            let signature = unless_lost(self.blob(&signature_name(reference, trust), blobs.known).await)?;
            if signature.as_ref().is_some_and(|signature| is_signed(reference, &module, signature, trust)) {
                return Ok(Supplied { module, signature });
            }
        }
        let (modules, name, secret) = (self.modules.clone(), reference.to_owned(), step.settings.pull_secret.clone());
        let pulled = compute(move || modules.pull(&name, secret.as_deref())).await;
        let subject = format!("the module of `{}`, `{}`,", step.name, ModuleName::Oci(reference));
        match pulled {
            Ok(pulled) if sha256(&pulled.module) == step.module => {
                blobs.read.insert(step.module.clone(), pulled.module.clone());
                Ok(pulled)
            }
            Ok(_) => Err(LoadError::Lost(format!("{subject} is not the one that was saved"))),
            Err(error @ NotPulled::Failed(_)) => Err(LoadError::NotPulled(format!("{subject} {error}"))),
            Err(error @ NotPulled::Unsigned) => Err(LoadError::Untrusted(format!("{subject} {error}"))),
        }
    }
}
