//! Finds out which version of each looked-up object a Function's children were rendered with.

use std::{collections::HashMap, sync::Arc};

use fnsmith_cluster::ApiError;
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{Likeness, rollout::Placement};
use serde_json::Value;

use crate::{
    answers::{Looked, Version},
    function::Function,
    renderer::Choices,
    rollout::{context::Context, revision::Revision},
};

/// Each costs a render. So many allow for five rollouts that one Function is in at once.
const MOST_TRIES: usize = 32;

/// A Function's children.
#[derive(Clone, Copy)]
pub(in crate::rollout) enum Children<'a> {
    Own(&'a [Value]),
    /// Another shard has written them, so the caches do not have them.
    Foreign(&'a [Value]),
}

/// The objects of which Functions may have several versions, each with those versions, its base first.
#[derive(Default)]
pub(in crate::rollout) struct Doubts(HashMap<Looked, Vec<Arc<Version>>>);

impl Doubts {
    pub(super) fn add(&mut self, object: &Looked, versions: Vec<Arc<Version>>) {
        if versions.len() > 1 {
            self.0.insert(object.clone(), versions);
        }
    }

    pub(in crate::rollout) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How the Function's children compare with what `revision` renders, given the versions that fit them best.
    /// `marked` is what its last move was to.
    pub(in crate::rollout) async fn likeness(
        &self,
        context: &Context,
        function: &Function,
        children: Children<'_>,
        revision: &Revision,
        marked: Option<&Placement>,
    ) -> Result<(Likeness, Choices), ApiError> {
        let preflight = &context.preflight;
        let render = |choices: Choices| preflight.renderer.render_with(&revision.pipeline, function, choices);
        let compare = async |rendered: Rendered| match children {
            Children::Own(_) => preflight.forecaster.likeness(function, &rendered).await,
            Children::Foreign(_) if rendered.is_refused() => Ok(Likeness::Differs),
            Children::Foreign(children) => Ok(Likeness::of(&function.object, &rendered.resources, children)),
        };
        let on_bases = render(Vec::new()).await?;
        let read = on_bases.used.iter().filter_map(|used| self.0.get_key_value(&used.object));
        let tries = combinations(read, marked);
        if tries.is_empty() {
            return Ok((compare(on_bases.held().rendered).await?, Vec::new()));
        }
        let mut best = (Likeness::Differs, Vec::new());
        for choices in tries {
            let rendered = render(choices.clone()).await?.held().rendered;
            let is_marked = choices.iter().any(|(_, version)| Some(&version.id) == marked);
            match compare(rendered).await? {
                Likeness::Same => return Ok((Likeness::Same, choices)),
                // What a move drops is pruned only later.
                Likeness::HasMore if is_marked => return Ok((Likeness::Same, choices)),
                Likeness::HasMore if best.0 == Likeness::Differs => best = (Likeness::HasMore, choices),
                _ => {}
            }
        }
        Ok(best)
    }
}

/// The ways to choose one version of each object, the likeliest first. None, if there is no object.
fn combinations<'a>(
    objects: impl Iterator<Item = (&'a Looked, &'a Vec<Arc<Version>>)>,
    marked: Option<&Placement>,
) -> Vec<Choices> {
    let mut all: Vec<Choices> = Vec::new();
    for (object, versions) in objects {
        let mut versions = versions.clone();
        versions.sort_by_key(|version| Some(&version.id) != marked);
        let earlier = if all.is_empty() { vec![Vec::new()] } else { all };
        let extended = |version: &Arc<Version>| {
            earlier
                .iter()
                .map(|choices| [choices.clone(), vec![(object.clone(), version.clone())]].concat())
                .collect::<Vec<_>>()
        };
        all = versions.iter().flat_map(extended).take(MOST_TRIES).collect();
    }
    all
}
