//! A new leader's start: it loads the saved revisions, and finds out which one each Function is on.

use std::{collections::HashMap, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_object::{Object, Reason, printable};
use fnsmith_plan::{
    Event, Likeness,
    rollout::{Mark, Placement, Rollout, State},
};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{
    context::{AT_ONCE, Context},
    controller::Controller,
    lookups::{Doubts, Lookups},
    machine::Machine,
    not_yet::NotYet,
    placement::Assignment,
    publish::Publisher,
    revision::Revision,
    store::LoadError,
};
use crate::{function::Function, plugins::Latest, queue::Key};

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
    context.watches.rollouts().settled().await;
    context.watches.blobs().settled().await;
    let now = Timestamp::now();
    let mut state = saved.clone().unwrap_or_else(State::new);
    let mut rollout = state.rollout(now);
    let mut loaded = load_all(&context, &latest, &mut state, &mut rollout, waits_for_registries).await?;
    loaded.extend(latest.revision.id.clone().map(|id| (id, latest.revision.clone())));

    context.placements.clear();
    let (lookups, doubts) = Lookups::recover(&context).await?;
    // Without its old version, an object that was held back would reach all its readers at once.
    for lost in state.lookups.iter().filter(|listed| !lookups.has(&listed.object)) {
        tracing::error!("the saved rollout of {} is lost", printable(&lost.object.to_string()));
        state.unplaced = true;
    }
    let Found { frozen, are_alike } = place_all(&context, &latest, &state, &rollout, &loaded, &doubts).await?;
    state.unplaced = frozen > 0;
    if frozen > 0 {
        tracing::error!(
            functions = frozen,
            "no saved revision has these Functions' children, so they are updated in waves"
        );
        // Going back to these would give every Function the very built-ins that have failed.
        loaded.iter().filter(|(_, revision)| revision.has_other_builtins).for_each(|(id, _)| rollout.lose(id));
        rollout.expect_strays();
    }
    if let Some(id) = latest.revision.id.as_ref().filter(|_| are_alike) {
        rollout.start_on(id);
    }

    let takeovers = state.takeovers(now);
    let controller = Controller {
        publisher: Publisher::new(saved, config_map),
        recalls_takeovers: !takeovers.is_resting(),
        revisions: Machine { rollout, fleet: None },
        takeovers: Machine { rollout: takeovers, fleet: None },
        announcer: Default::default(),
        pod_deletions: Default::default(),
        sighted_since: Timestamp::UNIX_EPOCH,
        checker: Default::default(),
        lookups,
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

/// The revisions that Functions may be on. The rollout goes on without the others, and the history forgets those
/// that are lost for good.
async fn load_all(
    context: &Context,
    latest: &Latest,
    state: &mut State,
    rollout: &mut Rollout,
    waits_for_registries: bool,
) -> Result<HashMap<Placement, Arc<Revision>>, NotYet> {
    let mut loaded = HashMap::new();
    for id in state.stable.iter().chain(&state.in_use) {
        match context.store.load(id, &latest.revision).await {
            Ok(revision) => {
                // They may render otherwise. A Function that they change then waits for its wave.
                state.unplaced |= revision.has_other_builtins;
                loaded.insert(id.clone(), revision);
            }
            Err(LoadError::Later(why)) => return Err(NotYet::Unloaded(id.clone(), why)),
            Err(LoadError::NotPulled(why)) if waits_for_registries => return Err(NotYet::Unloaded(id.clone(), why)),
            Err(LoadError::NotPulled(why) | LoadError::Untrusted(why)) => {
                tracing::error!(revision = %id, "a saved revision cannot run, and is only kept in the history: {}", printable(&why));
                rollout.lose(id);
                state.unplaced = true;
            }
            Err(LoadError::Lost(why)) => {
                tracing::error!(revision = %id, "a saved revision is lost: {}", printable(&why));
                rollout.lose(id);
                state.history.retain(|entry| entry.revision != *id);
                state.unplaced = true;
            }
        }
    }
    Ok(loaded)
}

/// How the Functions' children compare with the revisions that are known.
struct Found {
    /// How many have those of none.
    frozen: usize,
    /// Each has just those of one, and nothing that is still to be pruned.
    are_alike: bool,
}

/// Assigns each Function the revision and the versions of looked-up objects that its children have.
async fn place_all(
    context: &Context,
    latest: &Latest,
    state: &State,
    rollout: &Rollout,
    loaded: &HashMap<Placement, Arc<Revision>>,
    doubts: &Doubts,
) -> Result<Found, NotYet> {
    let base = rollout.base().and_then(|base| loaded.get(base));
    let is_in_doubt = base.is_none() || state.unplaced;
    if !is_in_doubt && state.in_use.is_empty() && doubts.is_empty() {
        return Ok(Found { frozen: 0, are_alike: false });
    }
    if let Some(lack) = context.blindness() {
        return Err(NotYet::Blind(lack));
    }
    let first = base.unwrap_or(&latest.revision);
    let present = latest.revision.id.iter().filter(|_| is_in_doubt);
    let others = state.stable.iter().chain(&state.in_use).chain(present).filter(|id| Some(*id) != first.id.as_ref());
    let revisions: Vec<_> = [first].into_iter().chain(others.filter_map(|id| loaded.get(id))).collect();
    let place = |key: Key| place(context, key, rollout, &revisions, doubts, is_in_doubt);
    let placed = stream::iter(context.watches.functions()).map(place).buffer_unordered(AT_ONCE);
    let all: Vec<Found> = placed.try_collect().await?;
    let found =
        Found { frozen: all.iter().map(|one| one.frozen).sum(), are_alike: all.iter().all(|one| one.are_alike) };
    context.blindness().map_or(Ok(found), |lack| Err(NotYet::Blind(lack)))
}

/// A Function's revision is the one that renders what its children were last given. If none does, it has been edited
/// meanwhile and gets the first, unless `is_in_doubt`. It is then frozen.
async fn place(
    context: &Context,
    key: Key,
    rollout: &Rollout,
    revisions: &[&Arc<Revision>],
    doubts: &Doubts,
    is_in_doubt: bool,
) -> Result<Found, ApiError> {
    let nothing = Found { frozen: 0, are_alike: true };
    let Some(function) = Function::read(&context.watches, &key).await else { return Ok(nothing) };
    let children = context.watches.children_of(function.object.uid());
    if children.is_empty() {
        return Ok(nothing);
    }
    let mark = Mark::of(&children);
    let moved = rollout.unmarked_move(&key, mark.as_ref());
    let marked = mark.map(|mark| mark.to);
    let (mut same, mut with_more, mut is_unknown) = (Vec::new(), None, false);
    let mut versions = HashMap::new();
    for &revision in revisions {
        let compared =
            doubts.likeness(context, &function, revision, marked.as_ref()).await.map(|(likeness, choices)| {
                versions.insert(&revision.id, choices);
                likeness
            });
        match compared {
            Ok(Likeness::Same) => same.push(revision),
            // What a move drops is pruned only later. Without its mark, those children may be another revision's.
            Ok(Likeness::HasMore) if revision.id == marked => with_more = Some(revision),
            Ok(Likeness::HasMore | Likeness::Differs) => {}
            // The other Functions must not wait for a kind that only this one needs, so its mark has to do.
            Err(ApiError::Unwatched(_)) if context.lacks_only_add_ons() => {
                is_unknown = true;
                with_more = with_more.or((revision.id == marked).then_some(revision));
            }
            Err(error) => return Err(error),
        }
    }
    let named = |id: &Placement| same.iter().find(|revision| revision.id.as_ref() == Some(id));
    let same = moved.into_iter().chain(&marked).find_map(named).or(same.first()).copied();
    let (revision, likeness) = match (same, with_more) {
        (Some(revision), _) => (revision, Likeness::Same),
        (None, Some(revision)) => (revision, Likeness::HasMore),
        (None, None) => (revisions[0], Likeness::Differs),
    };
    let is_frozen = (is_in_doubt || is_unknown) && likeness == Likeness::Differs;
    for (object, version) in versions.remove(&revision.id).unwrap_or_default() {
        context.answers.pin(&object, &key, version, None);
    }
    context.placements.assign(key, function.object.uid(), Assignment { is_frozen, ..Assignment::to(revision.clone()) });
    Ok(Found { frozen: is_frozen.into(), are_alike: likeness == Likeness::Same })
}
