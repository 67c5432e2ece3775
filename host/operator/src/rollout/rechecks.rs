//! Asks again about the Functions that the others have gone ahead of. Their requests may hang, so no turn waits.

use std::{collections::HashSet, sync::Arc, time::Instant};

use fnsmith_cluster::{ApiError, cache::Purpose};
use fnsmith_object::LocalHash;
use fnsmith_plan::rollout::{Aim, Verdict};
use tokio::task::JoinSet;

use super::{
    context::{AT_ONCE, Context},
    preflight::Comparison,
};
use crate::queue::Key;

/// How one check of a Function has ended.
pub(super) struct Examined {
    pub(super) function: Key,
    pub(super) started: Instant,
    pub(super) verdict: Result<Option<Verdict>, ApiError>,
}

pub(super) async fn examine(context: &Context, function: Key, comparison: &Comparison) -> Examined {
    let started = Instant::now();
    Examined { verdict: context.preflight.examine(&function, comparison).await, function, started }
}

/// Dropping it ends them.
#[derive(Default)]
pub(super) struct Rechecks {
    /// What they are about.
    aim: Option<Aim>,
    functions: HashSet<Key>,
    /// Each gives the content that its Function had at the start.
    tasks: JoinSet<(Examined, Option<LocalHash>)>,
}

impl Rechecks {
    /// Starts as many of `due` as there is room for, in their order.
    pub(super) fn start(&mut self, context: &Arc<Context>, comparison: &Comparison, due: Vec<Key>) {
        for function in due {
            if self.tasks.len() < AT_ONCE && self.functions.insert(function.clone()) {
                let (content, context, comparison) = (content(context, &function), context.clone(), comparison.clone());
                self.tasks.spawn(async move { (examine(&context, function, &comparison).await, content) });
            }
        }
    }

    /// Those that have ended, unless the aim or their Function has changed meanwhile.
    pub(super) fn take_ended(&mut self, context: &Context, aim: &Aim) -> Vec<Examined> {
        if self.aim.as_ref() != Some(aim) {
            *self = Self { aim: Some(aim.clone()), ..Self::default() };
        }
        let mut ended = Vec::new();
        while let Some(joined) = self.tasks.try_join_next() {
            let (examined, content_then) = match joined.map_err(|error| error.try_into_panic()) {
                Ok(result) => result,
                Err(Ok(panic)) => std::panic::resume_unwind(panic),
                // The runtime is shutting down.
                Err(Err(_)) => continue,
            };
            self.functions.remove(&examined.function);
            if content_then == content(context, &examined.function) {
                ended.push(examined);
            }
        }
        ended
    }
}

fn content(context: &Context, function: &Key) -> Option<LocalHash> {
    let watch = context.watches.covering(Purpose::Function, function);
    Some(watch.get(&function.namespace, &function.name)?.content_hash)
}
