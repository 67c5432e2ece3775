//! Renders a Function, with its lookups answered from the watch caches.

use std::sync::Arc;

use fnsmith_cluster::{
    ApiError,
    cache::{Watch, WatchState},
};
use fnsmith_object::ObjectRef;
use fnsmith_pipeline::{Pipeline, Rendered, Resolver};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::LookedUp;
use parking_lot::Mutex;

use crate::{compute::try_compute, function::Function, interests::Interests, queue::Key, watches::Watches};

#[derive(Clone)]
pub(crate) struct Renderer {
    pub(crate) watches: Arc<Watches>,
    pub(crate) interests: Arc<Interests>,
}

impl Renderer {
    /// It fails if a lookup cannot be answered now.
    pub(crate) async fn render(&self, pipeline: &Arc<Pipeline>, function: &Function) -> Result<Rendered, ApiError> {
        loop {
            let lookups =
                Arc::new(Lookups { renderer: self.clone(), function: function.key.clone(), loading: Mutex::default() });
            let resolver: Arc<dyn Resolver> = lookups.clone();
            let (pipeline, input) = (pipeline.clone(), function.input.clone());
            let rendered = try_compute(move || pipeline.render(&input, &resolver)).await;
            let loading = std::mem::take(&mut *lookups.loading.lock());
            if loading.is_empty() {
                return Ok(rendered.unwrap_or_else(|error| Rendered::failed(format!("rendering failed: {error}"))));
            }
            for watch in loading {
                if watch.settled().await == WatchState::Failing {
                    return Err(watch.failure());
                }
            }
        }
    }

    /// Answers as the Function's last render was answered.
    pub(crate) fn resolver(&self, function: &Key) -> impl Resolver + use<> {
        Lookups { renderer: self.clone(), function: function.clone(), loading: Mutex::default() }
    }

    /// Those of a Function's lookups that found something.
    pub(crate) fn found(&self, lookups: &[ObjectRef]) -> Vec<LookedUp> {
        let find = |wanted: &ObjectRef| {
            let cached = self.watches.for_lookup(wanted).get(&wanted.namespace, &wanted.name)?;
            let mut found = LookedUp::default();
            found.api_version.clone_from(&wanted.api_version);
            found.kind.clone_from(&wanted.kind);
            found.namespace.clone_from(&wanted.namespace);
            found.name.clone_from(&wanted.name);
            found.generation = cached.generation;
            Some(found)
        };
        lookups.iter().filter(|wanted| self.may_read(wanted)).filter_map(find).collect()
    }

    fn may_read(&self, wanted: &ObjectRef) -> bool {
        self.watches.config.secret_access || !wanted.is_secret()
    }
}

/// The lookups of one render.
struct Lookups {
    renderer: Renderer,
    function: Key,
    /// A plugin cannot wait for these, so its result is dropped and it runs again once they are listed.
    loading: Mutex<Vec<Arc<Watch>>>,
}

impl Resolver for Lookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        if !self.renderer.may_read(wanted) {
            return Answer::Unknown;
        }
        self.renderer.interests.add(&self.function, wanted.key());
        let watch = self.renderer.watches.for_lookup(wanted);
        match watch.state() {
            WatchState::Ready(_) => {
                let json = watch.get(&wanted.namespace, &wanted.name).and_then(|found| found.json.clone());
                json.map_or(Answer::Absent, |json| Answer::Found(json.into()))
            }
            WatchState::Missing => Answer::Absent,
            WatchState::Forbidden(why) => {
                watch.want();
                Answer::Denied(format!("the operator cannot look up {wanted}: {why}; grant it list and watch"))
            }
            WatchState::Loading | WatchState::Failing => {
                self.loading.lock().push(watch);
                Answer::Unknown
            }
        }
    }
}
