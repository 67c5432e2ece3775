//! Rendering against the watch caches.

use std::sync::Arc;

use fnsmith_pipeline::{Pipeline, Rendered, Resolver, identity::ObjectRef};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::{Diagnostic, LookedUp};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    cache::{Purpose, State, Target, Watch},
    memory::id_of,
    operator::Operator,
    queue::Key,
};

struct CacheResolver {
    operator: Arc<Operator>,
    function: Key,
    /// A plugin cannot wait for these, so its result is dropped and it runs again once they are listed.
    loading: Mutex<Vec<Arc<Watch>>>,
}

fn watch_for(operator: &Operator, function: &ObjectRef, wanted: &ObjectRef) -> Arc<Watch> {
    let scope = if wanted.namespace == function.namespace {
        operator.config.scope_of(&wanted.namespace)
    } else {
        &wanted.namespace
    };
    operator.cache.watch(Target::new(Purpose::Lookup, &wanted.api_version, &wanted.kind, scope))
}

impl Resolver for CacheResolver {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        if wanted.is_secret() && !self.operator.config.secret_access {
            return Answer::Unknown;
        }
        self.operator.interests.add(&self.function, id_of(wanted));
        let watch = watch_for(&self.operator, &self.function, wanted);
        match watch.state() {
            State::Ready(_) => {
                let json = watch.get(&wanted.namespace, &wanted.name).and_then(|found| found.json.clone());
                json.map_or(Answer::Absent, |json| Answer::Found(json.into()))
            }
            State::Missing => Answer::Absent,
            State::Forbidden(why) => {
                watch.want();
                Answer::Denied(format!("the operator cannot look up {wanted}: {why}; grant it list and watch"))
            }
            State::Loading => {
                self.loading.lock().push(watch);
                Answer::Unknown
            }
        }
    }
}

/// Renders a Function that went through `for_plugins`.
pub(crate) async fn render(
    operator: &Arc<Operator>,
    pipeline: &Arc<Pipeline>,
    key: &Key,
    function: &Arc<Value>,
) -> Rendered {
    loop {
        let resolver =
            Arc::new(CacheResolver { operator: operator.clone(), function: key.clone(), loading: Mutex::default() });
        let (pipeline, function, shared) = (pipeline.clone(), function.clone(), resolver.clone() as Arc<dyn Resolver>);
        let rendered = tokio::task::spawn_blocking(move || pipeline.render(&function, &shared)).await;
        let loading = std::mem::take(&mut *resolver.loading.lock());
        if loading.is_empty() {
            let failed =
                |error| vec![Diagnostic::error(format!("rendering failed: {error}")).reason("PluginFailed").into()];
            return rendered.unwrap_or_else(|error| Rendered { findings: failed(error), ..Rendered::default() });
        }
        for watch in loading {
            watch.settled().await;
        }
    }
}

/// Those of a Function's lookups that found something.
pub(crate) fn found(operator: &Operator, function: &ObjectRef, lookups: &[ObjectRef]) -> Vec<LookedUp> {
    let visible = lookups.iter().filter(|wanted| operator.config.secret_access || !wanted.is_secret());
    let found = visible.filter_map(|wanted| {
        let mut found = LookedUp::default();
        found.generation = watch_for(operator, function, wanted).get(&wanted.namespace, &wanted.name)?.generation;
        ObjectRef { api_version: found.api_version, kind: found.kind, namespace: found.namespace, name: found.name } =
            wanted.clone();
        Some(found)
    });
    found.collect()
}
