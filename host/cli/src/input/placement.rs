//! The revision and the versions of looked-up objects that each Function really has.
//!
//! During and after a rollout these are not what the plugin ConfigMaps and the live objects say. As a new leader
//! does, this renders the Function with each, and sees which render its children were written from.

use std::{collections::HashMap, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_pipeline::{Pipeline, Rendered};
use fnsmith_plan::{
    Likeness,
    rollout::{Mark, Placement, StageName, State},
};
use fnsmith_sdk::Diagnostic;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    children::Children,
    installation::Operator,
    remote_lookups::{Pins, RemoteLookups},
    saved::{self, HeldObject},
    site::Site,
};

/// Each costs a render.
const MOST_TRIES: usize = 32;

/// When the plugin ConfigMaps may stand in for a saved revision.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StandIn {
    /// If the revision was made from them. They then run with this command's built-ins, which need no compiling.
    AtRest,
    Never,
}

#[derive(Clone)]
pub(crate) struct Revision {
    /// `None` if no operator has saved one.
    pub(crate) id: Option<Placement>,
    pub(crate) pipeline: Arc<Pipeline>,
}

/// A Function on what it has.
pub(crate) struct Placed {
    pub(crate) revision: Revision,
    pub(crate) pins: Pins,
    pub(crate) rendered: Rendered,
}

/// What the Functions of one stage may be on.
struct Candidates {
    /// That for new Functions comes first. There is always one.
    revisions: Vec<Revision>,
    held: Vec<HeldObject>,
    /// No rollout of revisions is under way in it.
    is_resting: bool,
}

pub(crate) struct Placements<'a> {
    site: &'a Site,
    pub(crate) lookups: Arc<RemoteLookups>,
    /// By the name of an operator and one of its stages.
    by_stage: HashMap<(String, StageName), Candidates>,
    /// For a Function whose operator has saved nothing.
    unsaved: Candidates,
    /// One for each saved thing that cannot be read.
    pub(crate) warnings: Vec<Diagnostic>,
}

impl<'a> Placements<'a> {
    /// `present` is made from the plugin ConfigMaps.
    pub(crate) fn read(site: &'a Site, present: &Arc<Pipeline>, lookups: RemoteLookups, stand_in: StandIn) -> Self {
        let unsaved = Candidates {
            revisions: vec![Revision { id: None, pipeline: present.clone() }],
            held: Vec::new(),
            is_resting: true,
        };
        let mut all = Self { site, lookups: lookups.into(), by_stage: HashMap::new(), unsaved, warnings: Vec::new() };
        for operator in site.installation.operators() {
            let Some(state) = &operator.state else { continue };
            let stages = state.stage_list.names();
            let (revisions, held) = (all.revisions(operator, state, stand_in), all.held(operator, state, &stages));
            for (stage, held) in stages.into_iter().zip(held) {
                let machine = state.stage(&stage).rollout(Timestamp::now());
                let mut revisions = revisions.clone();
                revisions.sort_by_key(|revision| revision.id.as_ref() != machine.base());
                let candidates = Candidates { revisions, held, is_resting: machine.is_resting() };
                all.by_stage.insert((operator.instance.name().into(), stage), candidates);
            }
        }
        all
    }

    /// Those of all its stages.
    fn revisions(&mut self, operator: &Operator, state: &State, stand_in: StandIn) -> Vec<Revision> {
        let present = self.unsaved.revisions[0].clone();
        if stand_in == StandIn::AtRest && state.rests_on(&self.site.installation.fingerprint) {
            return vec![Revision { id: state.stable.clone(), ..present }];
        }
        let mut revisions: Vec<Revision> = Vec::new();
        for id in state.placements() {
            match saved::revision(self.site, &operator.instance, id, &present.pipeline) {
                Ok(pipeline) => revisions.push(Revision { id: Some(id.clone()), pipeline: pipeline.into() }),
                Err(error) => self.warn(format!("the saved revision {id} cannot be read: {error:#}")),
            }
        }
        if revisions.is_empty() { vec![present] } else { revisions }
    }

    /// Those of each of `stages`.
    fn held(&mut self, operator: &Operator, state: &State, stages: &[StageName]) -> Vec<Vec<HeldObject>> {
        let none = || stages.iter().map(|_| Vec::new()).collect();
        if state.lookups.is_empty() {
            return none();
        }
        saved::held_objects(self.site, &operator.instance, stages).unwrap_or_else(|error| {
            self.warn(format!("the saved versions of looked-up objects cannot be read: {error:#}"));
            none()
        })
    }

    /// A revision that `operator` has saved, whether or not a Function is on it.
    pub(crate) fn saved(&self, operator: &Operator, id: &Placement) -> anyhow::Result<Arc<Pipeline>> {
        let own = self.by_stage.iter().filter(|((instance, _), _)| instance == operator.instance.name());
        let mut known = own.flat_map(|(_, candidates)| &candidates.revisions);
        match known.find(|revision| revision.id.as_ref() == Some(id)) {
            Some(revision) => Ok(revision.pipeline.clone()),
            None => Ok(saved::revision(self.site, &operator.instance, id, &self.unsaved.revisions[0].pipeline)?.into()),
        }
    }

    fn warn(&mut self, cause: String) {
        let warning = Diagnostic::warning(format!("{cause}; so a Function may be shown on what it does not have"));
        self.warnings.push(warning.help("see `fnsmith rollout status`"));
    }

    /// None, unless [`place`](Self::place) has something to choose from.
    pub(crate) fn children_if_needed<'f>(
        &self,
        functions: impl Iterator<Item = &'f Value> + Clone,
    ) -> Result<Children, ApiError> {
        let has_choice = |candidates: &Candidates| candidates.revisions.len() > 1 || !candidates.held.is_empty();
        if self.by_stage.values().any(has_choice) {
            Children::list(self.site, functions)
        } else {
            Ok(Children::default())
        }
    }

    fn candidates(&self, function: &Value) -> &Candidates {
        let saved = |operator: &Operator| {
            let stage = self.lookups.stage_of(function, &operator.state.as_ref()?.stage_list);
            self.by_stage.get(&(operator.instance.name().into(), stage))
        };
        self.site.installation.operator_of(function).and_then(saved).unwrap_or(&self.unsaved)
    }

    pub(crate) fn held_objects(&self, function: &Value) -> &[HeldObject] {
        &self.candidates(function).held
    }

    /// If no render fits its children, as after an edit, it is on what new Functions get.
    pub(crate) fn place(&self, function: &Value, children: &[Value]) -> Placed {
        let Candidates { revisions, held, is_resting } = self.candidates(function);
        let render = |revision: &Revision, pins: Pins| {
            let rendered = self.site.render(&revision.pipeline, function, &self.lookups, &pins);
            Placed { revision: revision.clone(), pins, rendered }
        };
        let first =
            render(&revisions[0], held.iter().map(|one| (one.object.clone(), one.versions[0].1.clone())).collect());
        if children.is_empty() || revisions.len() == 1 && held.is_empty() {
            return first;
        }
        let marked = Mark::of(children).map(|mark| mark.to);
        let mut by_likelihood: Vec<_> = revisions.iter().collect();
        // A move that changes no child leaves no mark, so at rest a mark may be out of date.
        by_likelihood.sort_by_key(|revision| !is_resting && revision.id != marked);
        let mut with_more = None;
        for revision in by_likelihood {
            let asked = render(revision, first.pins.clone()).rendered.lookups;
            let read = held.iter().filter(|one| asked.contains(&one.object));
            for pins in combinations(&first.pins, read, marked.as_ref()) {
                let placed = render(revision, pins);
                match likeness(function, &placed.rendered, children) {
                    Likeness::Same => return placed,
                    // What a move drops is pruned only later.
                    Likeness::HasMore => with_more = with_more.or(Some(placed)),
                    Likeness::Differs => {}
                }
            }
        }
        with_more.unwrap_or(first)
    }
}

/// The ways to choose one version of each object, the likeliest first.
fn combinations<'a>(base: &Pins, read: impl Iterator<Item = &'a HeldObject>, marked: Option<&Placement>) -> Vec<Pins> {
    let mut all = vec![base.clone()];
    for HeldObject { object, versions, .. } in read {
        let mut versions: Vec<_> = versions.iter().collect();
        versions.sort_by_key(|(id, _)| Some(id) != marked);
        let mut extended = Vec::new();
        for (_, answer) in versions {
            for mut pins in all.iter().cloned() {
                pins.insert(object.clone(), answer.clone());
                extended.push(pins);
            }
        }
        extended.truncate(MOST_TRIES);
        all = extended;
    }
    all
}

pub(crate) fn likeness(function: &Value, rendered: &Rendered, children: &[Value]) -> Likeness {
    if rendered.is_refused() { Likeness::Differs } else { Likeness::of(function, &rendered.resources, children) }
}
