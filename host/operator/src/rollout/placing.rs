//! Finds out which revision, and which versions of looked-up objects, a Function's children were written from.

use std::{collections::HashMap, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_object::Object;
use fnsmith_plan::{
    Likeness, Motive,
    rollout::{Mark, Placement, StageName, State},
};
use jiff::Timestamp;

use super::{
    assignment::Assignment,
    context::Context,
    lookups::{Children, Doubts},
    revision::Revision,
};
use crate::function::Function;

/// What a Function may be on.
pub(super) struct Candidates<'a> {
    /// The stage that it was in, as the shard that had it has saved it.
    pub(super) stage: &'a State,
    /// There is at least one. The first is for a Function that fits none.
    pub(super) revisions: Vec<&'a Arc<Revision>>,
    pub(super) doubts: &'a Doubts,
    /// It may have been written from a revision that is lost, so it is frozen if it fits none.
    pub(super) is_in_doubt: bool,
}

impl<'a> Candidates<'a> {
    /// Those of the stage come first, and then the others of its `shard`, since its stage may have changed.
    pub(super) fn of(
        shard: &'a State,
        stage: &str,
        loaded: &'a HashMap<Placement, Arc<Revision>>,
        latest: &'a Arc<Revision>,
        doubts: &'a Doubts,
    ) -> Self {
        let stage = shard.stage(stage);
        let base = stage.rollout(Timestamp::now()).base().and_then(|base| loaded.get(base));
        let is_in_doubt = base.is_none() || stage.unplaced;
        let present = latest.id.iter().filter(|_| is_in_doubt);
        let mut candidates = Self { stage, revisions: vec![base.unwrap_or(latest)], doubts, is_in_doubt };
        candidates.add(stage.stable.iter().chain(&stage.in_use).chain(shard.placements()).chain(present), loaded);
        candidates
    }

    pub(super) fn add<'b>(
        &mut self,
        ids: impl IntoIterator<Item = &'b Placement>,
        loaded: &'a HashMap<Placement, Arc<Revision>>,
    ) {
        for id in ids {
            let is_new = self.revisions.iter().all(|known| known.id.as_ref() != Some(id));
            self.revisions.extend(loaded.get(id).filter(|_| is_new));
        }
    }
}

pub(super) struct Placed {
    pub(super) assignment: Assignment,
    /// Its children are just those of its revision, with nothing that is still to be pruned.
    pub(super) is_alike: bool,
}

/// Assigns the Function to `stage`, on the revision that renders what its children were last given. If none does, it
/// has been edited meanwhile.
pub(super) async fn place(
    context: &Context,
    function: &Function,
    children: Children<'_>,
    stage: StageName,
    candidates: &Candidates<'_>,
) -> Result<Placed, ApiError> {
    let (Children::Own(objects) | Children::Foreign(objects)) = children;
    let (key, mark, rollout) = (&function.key, Mark::of(objects), candidates.stage.rollout(Timestamp::now()));
    let moved = rollout.unmarked_move(key, mark.as_ref());
    let marked = mark.map(|mark| mark.to);
    let (mut same, mut with_more, mut is_unknown) = (Vec::new(), None, false);
    let mut versions = HashMap::new();
    for &revision in &candidates.revisions {
        let compared = candidates.doubts.likeness(context, function, children, revision, marked.as_ref()).await;
        let compared = compared.map(|(likeness, choices)| {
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
        // At rest, a Function that has the children of its stage's revision is on that, whatever its mark says.
        if rollout.is_resting() && !same.is_empty() && !candidates.is_in_doubt {
            break;
        }
    }
    let named = |id: &Placement| same.iter().find(|revision| revision.id.as_ref() == Some(id));
    let same = moved.into_iter().chain(&marked).find_map(named).or(same.first()).copied();
    let (revision, likeness) = match (same, with_more) {
        (Some(revision), _) => (revision, Likeness::Same),
        (None, Some(revision)) => (revision, Likeness::HasMore),
        (None, None) => (candidates.revisions[0], Likeness::Differs),
    };
    let is_frozen = (candidates.is_in_doubt || is_unknown) && likeness == Likeness::Differs;
    for (object, version) in versions.remove(&revision.id).unwrap_or_default() {
        context.answers.pin(&object, key, version, None);
    }
    let motive = matches!(children, Children::Foreign(_)).then_some(Motive::Rollout);
    let assignment = Assignment { is_frozen, motive, ..Assignment::new(stage, revision.clone()) };
    context.placements.assign(key.clone(), function.object.uid(), assignment.clone());
    Ok(Placed { assignment, is_alike: likeness == Likeness::Same })
}
