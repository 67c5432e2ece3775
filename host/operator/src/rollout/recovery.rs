//! A new leader's start: it loads the saved revisions, and finds out which one each Function is on.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Object, Reason, printable};
use fnsmith_plan::{
    Event,
    rollout::{Origins, Placement, State},
};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{
    context::{AT_ONCE, Context},
    controller::Controller,
    lookups::{Children, Doubts, Lookups},
    machine::Machine,
    not_yet::NotYet,
    placing::{Candidates, Placed, place},
    publish::Publisher,
    revision::Revision,
    siblings::Siblings,
    stages::{read_stages, watch_namespaces},
    store::LoadError,
};
use crate::{function::Function, plugins::Latest, queue::Key};

type Loaded = HashMap<Placement, Arc<Revision>>;

/// Unless it `waits_for_registries`, it starts without a revision that needs one.
pub(super) async fn recover(
    context: Arc<Context>,
    latest: Arc<Latest>,
    waits_for_registries: bool,
) -> Result<Controller, NotYet> {
    // Not from the cache, which may lack the last leader's last write.
    let config_map = context.store.fetch_state().await?;
    let saved = match config_map.as_ref().map(State::read).transpose() {
        Ok(saved) => saved,
        Err(why) => {
            let config_map = config_map.unwrap_or_default();
            let message = format!(
                "the ConfigMap {} is unreadable: {why}; restore it, or delete it to have the present plugins go out in waves",
                config_map.name()
            );
            context.events.record(&config_map, &Event::warning(Reason::RolloutUnreadable, &message)).await;
            return Err(NotYet::Unreadable(message));
        }
    };
    let watches = &context.watches;
    for watch in [watches.rollouts(), watches.blobs(), watches.stages(), watches.accepted()] {
        watch.settled().await;
    }
    context.placements.clear();
    let mut siblings = Siblings::default();
    siblings.refresh(&context).await;
    let now = Timestamp::now();
    let mut state = saved.clone().unwrap_or_else(|| first_state(&context, &siblings, now));
    let mut loaded = load_all(&context, &latest, &mut state, waits_for_registries).await?;
    loaded.extend(latest.revision.id.clone().map(|id| (id, latest.revision.clone())));
    if let Err(why) = watch_namespaces(&context, &state.stage_list).await {
        // Nobody knows which stage a Function is in, unless an edit of the stages has ended that need.
        let edited = read_stages(&context).and_then(|(_, read)| read.ok()).filter(|stages| !stages.reads_namespaces());
        let stages =
            edited.ok_or_else(|| NotYet::Blind(format!("the Namespaces, which say who is in which stage: {why}")))?;
        state.restage(stages, &Origins::new(), now);
    }

    let (lookups, doubts) = Lookups::recover(&context, &siblings.in_use()).await?;
    // Without its old version, an object that was held back would reach all its readers at once.
    for lost in state.lookups.clone().iter().filter(|listed| !lookups.has(&listed.object)) {
        tracing::error!("the saved rollout of {} is lost", printable(&lost.object.to_string()));
        state.for_each_stage(|stage| stage.unplaced = true);
    }
    if let Some(placed) = place_all(&context, &latest, &state, &loaded, &doubts).await? {
        take_findings(&mut state, &placed, &loaded, latest.revision.id.as_ref(), now);
    }

    let takeovers = state.takeovers(now);
    let controller = Controller {
        recalls_pins: saved.is_none(),
        publisher: Publisher::new(saved, config_map),
        recalls_takeovers: !takeovers.is_resting(),
        revisions: Default::default(),
        takeovers: Machine { rollout: takeovers, fleet: None },
        announcer: Default::default(),
        pod_deletions: Default::default(),
        unloaded: Default::default(),
        sighted_since: Timestamp::UNIX_EPOCH,
        looks_at_all: false,
        lookups,
        siblings,
        context,
        latest,
        state,
        loaded,
    };
    let (context, functions) = (&controller.context, controller.context.watches.functions());
    context.placements.open(controller.defaults(), &functions);
    context.queue.push_all(functions);
    Ok(controller)
}

/// A shard that is new goes on from where the installation stands, so that it knows what has halted.
fn first_state(context: &Context, siblings: &Siblings, now: Timestamp) -> State {
    let Some(predecessor) = siblings.predecessor(context) else { return State::new() };
    let mut state = State::following(predecessor, now);
    // It may only have lost its own state, and have Functions on what that named.
    state.for_each_stage(|stage| stage.unplaced = true);
    state
}

/// The revisions that Functions may be on. The rollout goes on without the others, and the history forgets those
/// that are lost for good.
async fn load_all(
    context: &Context,
    latest: &Latest,
    state: &mut State,
    waits_for_registries: bool,
) -> Result<Loaded, NotYet> {
    let mut loaded = HashMap::new();
    for id in Vec::from_iter(state.placements().into_iter().cloned()) {
        match context.store.load(&id, &latest.revision).await {
            Ok(revision) => {
                // They may render otherwise. A Function that they change then waits for its wave.
                state.for_each_stage(|stage| stage.unplaced |= revision.has_other_builtins);
                loaded.insert(id, revision);
            }
            Err(LoadError::Later(why)) => return Err(NotYet::Unloaded(id, why)),
            Err(LoadError::NotPulled(why)) if waits_for_registries => return Err(NotYet::Unloaded(id, why)),
            Err(LoadError::NotPulled(why) | LoadError::Untrusted(why)) => {
                tracing::error!(revision = %id, "a saved revision cannot run, and is only kept in the history: {}", printable(&why));
                state.lose(&id, Timestamp::now());
            }
            Err(LoadError::Lost(why)) => {
                tracing::error!(revision = %id, "a saved revision is lost: {}", printable(&why));
                state.lose(&id, Timestamp::now());
                state.for_each_stage(|stage| stage.history.retain(|entry| entry.revision != id));
            }
        }
    }
    Ok(loaded)
}

/// Assigns each Function that has children what they were written from. `None` if all must be on one revision.
async fn place_all(
    context: &Context,
    latest: &Latest,
    state: &State,
    loaded: &Loaded,
    doubts: &Doubts,
) -> Result<Option<Vec<Placed>>, NotYet> {
    let has_choice = |(_, stage): (_, &State)| stage.is_in_doubt() || !stage.in_use.is_empty();
    if !state.by_stage().any(has_choice) && state.placements().len() == 1 && doubts.is_empty() {
        return Ok(None);
    }
    if let Some(lack) = context.blindness() {
        return Err(NotYet::Blind(lack));
    }
    let place_one = |key: Key| async move {
        let Some(function) = Function::read(&context.watches, &key).await else { return Ok(None) };
        let children = context.watches.children_of(function.object.uid());
        if children.is_empty() || context.watches.comes_from_sibling(function.object.uid()) {
            return Ok(None);
        }
        let stage = context.watches.stage_of(&function.object, &state.stage_list);
        let stage = stage.ok_or_else(|| ApiError::Unwatched(format!("the Namespace of {key} is not known yet")))?;
        let candidates = Candidates::of(state, &stage, loaded, &latest.revision, doubts);
        place(context, &function, Children::Own(&children), stage, &candidates).await.map(Some)
    };
    let placed = stream::iter(context.watches.functions()).map(place_one).buffer_unordered(AT_ONCE);
    let all: Result<Vec<_>, ApiError> = placed.try_collect().await;
    let all = all?.into_iter().flatten().collect();
    context.blindness().map_or(Ok(Some(all)), |lack| Err(NotYet::Blind(lack)))
}

/// Tells each stage how its Functions' children compare with the revisions that are known.
fn take_findings(state: &mut State, placed: &[Placed], loaded: &Loaded, latest: Option<&Placement>, now: Timestamp) {
    let frozen = placed.iter().filter(|one| one.assignment.is_frozen).count();
    if frozen > 0 {
        tracing::error!(
            functions = frozen,
            "no saved revision has these Functions' children, so they are updated in waves"
        );
    }
    for name in state.stage_list.names() {
        let own: Vec<_> = placed.iter().filter(|one| one.assignment.stage == name).collect();
        let stage = state.stage_mut(&name);
        let has_frozen = own.iter().any(|one| one.assignment.is_frozen);
        stage.unplaced = has_frozen;
        stage.change_rollout(now, |rollout| {
            if has_frozen {
                // Going back to these would give every Function the very built-ins that have failed.
                loaded.iter().filter(|(_, revision)| revision.has_other_builtins).for_each(|(id, _)| rollout.lose(id));
                rollout.expect_strays();
            }
            // Another stage's Functions may have found their own revision.
            let is_alike = |one: &&Placed| one.is_alike && one.assignment.placement() == latest;
            if let Some(latest) = latest.filter(|_| own.iter().all(is_alike)) {
                rollout.start_on(latest);
            }
        });
        for placement in own.iter().map(|one| one.assignment.placement()).collect::<HashSet<_>>() {
            stage.expect_newcomer(placement, now);
        }
    }
}
