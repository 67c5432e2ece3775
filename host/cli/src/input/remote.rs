//! A cluster, for the commands that only read it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock},
};

use anyhow::Context;
use fnsmith_builtins::CATALOGUE;
use fnsmith_cluster::{Api, ApiError, Collection, Filter, RevisionKey};
use fnsmith_object::ObjectRef;
use fnsmith_pipeline::{Host, PLUGIN_SELECTOR, Rendered, Resolver, Source};
use fnsmith_sandbox::{Answer, Bytes};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::lookups::{Known, Lookups};
use crate::options::{self, ClusterOptions};

/// More than this, and the API server gets slower, not faster.
const REQUESTS_AT_ONCE: usize = 8;

/// Does `work`, which may call plugins and the server, for several Functions at once, and shows the progress.
pub(crate) fn for_each_function<T: Send>(
    host: &Host,
    functions: &[Value],
    work: impl Fn(&Value) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} Functions, {eta} left")?;
    let progress = ProgressBar::new(functions.len() as u64).with_style(style);
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(REQUESTS_AT_ONCE)
        .stack_size(host.sandbox.limits().thread_stack())
        .build()?;
    let results = threads.install(|| functions.par_iter().map(&work).inspect(|_| progress.inc(1)).collect());
    progress.finish_and_clear();
    results
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) api: Api,
    runtime: Arc<Runtime>,
    module_limit: Bytes,
}

impl Remote {
    pub(crate) fn connect(options: &ClusterOptions, host: &Host) -> anyhow::Result<Self> {
        let runtime = options::runtime(host)?;
        Ok(Self {
            api: runtime.block_on(options.connect())?,
            runtime: runtime.into(),
            module_limit: host.sandbox.limits().module,
        })
    }

    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// Nothing, if the cluster does not serve the kind.
    pub(crate) fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        labels: Option<&str>,
    ) -> anyhow::Result<Vec<Value>> {
        let Some(resource) = self.wait(self.api.resource(api_version, kind))? else { return Ok(Vec::new()) };
        Ok(self.wait(self.api.list(&resource.within(namespace), Filter { labels, ..Filter::default() }))?)
    }

    pub(crate) fn plugin_config_maps(&self, namespace: &str) -> anyhow::Result<Vec<Value>> {
        let listed = self.wait(self.api.list(&Collection::config_maps(namespace), Filter::labels(PLUGIN_SELECTOR)));
        listed.with_context(|| format!("cannot read the plugins in `{namespace}`"))
    }

    pub(crate) fn plugins(&self, namespace: &str) -> anyhow::Result<Vec<Source>> {
        Ok(self
            .plugin_config_maps(namespace)?
            .iter()
            .map(|config_map| Source::from_config_map(config_map, self.module_limit))
            .collect())
    }

    /// Answers lookups from `given` first, and then from the cluster.
    pub(crate) fn lookups(&self, given: Option<Lookups>) -> RemoteLookups {
        RemoteLookups {
            remote: self.clone(),
            given,
            key_namespace: None,
            key: OnceLock::new(),
            answers: Mutex::default(),
            failures: Mutex::default(),
        }
    }
}

pub(crate) struct RemoteLookups {
    remote: Remote,
    given: Option<Lookups>,
    /// Where the operator keeps its key, if Secrets are to have their revisions.
    key_namespace: Option<String>,
    key: OnceLock<Option<RevisionKey>>,
    answers: Mutex<HashMap<ObjectRef, Known>>,
    /// The errors that say nothing about the user's rights.
    failures: Mutex<HashMap<ObjectRef, ApiError>>,
}

impl RemoteLookups {
    /// Gives Secrets the revisions that the operator in `namespace` would, if the user may read its key.
    pub(crate) fn with_key_from(self, namespace: &str) -> Self {
        Self { key_namespace: Some(namespace.into()), ..self }
    }

    fn key(&self) -> Option<&RevisionKey> {
        let fetch = || {
            let request = RevisionKey::fetch_request(self.key_namespace.as_ref()?);
            RevisionKey::read(&self.remote.wait(self.remote.api.fetch(request)).ok()??)
        };
        self.key.get_or_init(fetch).as_ref()
    }

    pub(crate) fn has_fetched(&self, object: &ObjectRef) -> bool {
        self.answers.lock().is_ok_and(|answers| answers.contains_key(object))
    }

    /// The error, if the server has failed at one of these lookups. A plugin takes that for a denial.
    pub(crate) fn failure(&self, lookups: &[ObjectRef]) -> Option<ApiError> {
        let failures = self.failures.lock().ok()?;
        lookups.iter().find_map(|wanted| failures.get(wanted).cloned())
    }

    /// Why a lookup that a render needs has got no answer, be it for want of rights. A renderer that goes on without
    /// an object of its own family does not need it.
    pub(crate) fn refusal(&self, rendered: &Rendered) -> Option<String> {
        let has_failed = rendered.is_refused() && !rendered.is_denied;
        let families = CATALOGUE.groups();
        let is_needed = |wanted: &&ObjectRef| has_failed || !families.contains(&wanted.group_kind().group);
        let answers = self.answers.lock().ok()?;
        rendered.lookups.iter().filter(is_needed).find_map(|wanted| denial(answers.get(wanted)?))
    }

    /// Why each lookup so far that has got no answer did not.
    pub(crate) fn denials(&self) -> BTreeSet<String> {
        self.answers.lock().map(|answers| answers.values().filter_map(denial).collect()).unwrap_or_default()
    }

    fn fetch(&self, wanted: &ObjectRef) -> Known {
        let known = match self.remote.wait(self.remote.api.object(wanted)) {
            Ok(found) => found.map_or(Answer::Absent.into(), Known::found),
            // No object can have that name, and the operator's cache would not find one either.
            Err(ApiError::Invalid(_)) => Answer::Absent.into(),
            Err(error) => {
                if error.is_passing() {
                    let _ = self.failures.lock().map(|mut failures| failures.insert(wanted.clone(), error.clone()));
                }
                Answer::Denied(format!("cannot look up {wanted}: {error}")).into()
            }
        };
        let _ = self.answers.lock().map(|mut answers| answers.insert(wanted.clone(), known.clone()));
        known
    }
}

fn denial(known: &Known) -> Option<String> {
    if let Answer::Denied(why) = &known.answer { Some(why.clone()) } else { None }
}

impl Resolver for RemoteLookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        let given = self.given.as_ref().and_then(|given| given.find(wanted));
        let fetched = || self.answers.lock().ok()?.get(wanted).cloned();
        match given.or_else(fetched).unwrap_or_else(|| self.fetch(wanted)) {
            Known { answer: Answer::Found(json), digest: Some(digest) } => {
                Answer::Found(self.key().map(|key| key.sign(&json, wanted, &digest)).unwrap_or(json))
            }
            other => other.answer,
        }
    }
}
