//! The stages as they would be, and how far a change would get in each.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, anyhow};
use fnsmith_pipeline::Pipeline;
use fnsmith_plan::rollout::{REST, STAGES_CONFIG_MAP, StageName, Stages};
use fnsmith_sdk::Diagnostic;
use serde::Serialize;

use super::outlook::FunctionOutlook;
use crate::input::{installation::Installation, manifest::Manifest, placement::Placements};

pub(super) struct ProposedStages {
    pub(super) stages: Stages,
    /// The revision of each stage that is pinned.
    pins: HashMap<StageName, Arc<Pipeline>>,
    /// The files bring other stages than the operator has.
    pub(super) differ: bool,
}

/// What a change would do in one stage.
#[derive(Serialize)]
pub(super) struct StageOutlook {
    name: StageName,
    pin: Option<String>,
    after: Option<String>,
    /// How many of its Functions change.
    changed: usize,
}

impl ProposedStages {
    /// Those among the files, or else the operator's. `present` is made from the cluster's plugin ConfigMaps.
    pub(super) fn read(
        installation: &Installation,
        manifests: &[Manifest],
        placements: &Placements<'_>,
        present: &Arc<Pipeline>,
    ) -> anyhow::Result<Self> {
        let is_stages = |manifest: &&Manifest| {
            let id = &manifest.id;
            let is_at_home = id.namespace.is_empty() || id.namespace == installation.namespace;
            id.kind == "ConfigMap" && id.name == STAGES_CONFIG_MAP && is_at_home
        };
        let in_force = installation.states().next().map(|state| state.stage_list.clone());
        let given = manifests.iter().rfind(is_stages).map(|manifest| manifest.value());
        let stages = match (given, &in_force) {
            (Some(given), _) => Stages::read(&given).map_err(anyhow::Error::msg)?,
            (None, Some(in_force)) => in_force.clone(),
            (None, None) => Stages::default(),
        };
        let mut pins = HashMap::new();
        for (stage, pin) in stages.pins() {
            let revision = pinned(installation, placements, pin, present);
            pins.insert(stage.into(), revision.with_context(|| format!("the stage `{stage}` is pinned to `{pin}`"))?);
        }
        Ok(Self { differ: stages != in_force.unwrap_or_default(), stages, pins })
    }

    pub(super) fn pin(&self, stage: &str) -> Option<&Arc<Pipeline>> {
        self.pins.get(stage)
    }

    /// One for each stage that none of `fleet` is in.
    pub(super) fn warnings(&self, fleet: &[FunctionOutlook]) -> Vec<Diagnostic> {
        let is_empty = |name: &StageName| **name != *REST && fleet.iter().all(|one| one.stage.as_ref() != Some(name));
        let warning = |name| {
            Diagnostic::warning(format!("the stage {name} has no Function, so it passes every change on with no proof"))
                .help("check its namespaces and selectors, and those of the stages after it")
        };
        self.stages.names().into_iter().filter(is_empty).map(warning).collect()
    }

    /// None, if there are no stages.
    pub(super) fn outlooks(&self, functions: &[FunctionOutlook]) -> Vec<StageOutlook> {
        let outlook = |name: StageName| {
            let own = functions.iter().filter(|function| function.stage.as_ref() == Some(&name));
            StageOutlook {
                changed: own
                    .filter_map(FunctionOutlook::changes)
                    .filter(|changes| !changes.children.is_empty())
                    .count(),
                pin: self.stages.pin(&name).map(Into::into),
                after: self.stages.after(&name).map(Into::into),
                name,
            }
        };
        if self.stages.is_empty() { Vec::new() } else { self.stages.names().into_iter().map(outlook).collect() }
    }
}

fn pinned(
    installation: &Installation,
    placements: &Placements<'_>,
    pin: &str,
    present: &Arc<Pipeline>,
) -> anyhow::Result<Arc<Pipeline>> {
    for operator in installation.operators() {
        if let Some(id) = operator.state.as_ref().and_then(|state| state.find_pinned(pin, &[])) {
            return placements.saved(operator, id);
        }
    }
    // A pin of what is on trial waits for its proof.
    let mut coming = installation.states().flat_map(|state| state.coming());
    let is_coming = coming.any(|id| id.name().starts_with(pin));
    is_coming
        .then(|| present.clone())
        .ok_or(anyhow!("that is no good revision; choose one from `fnsmith rollout history`"))
}

impl StageOutlook {
    pub(super) fn sentence(&self) -> String {
        let Self { name, pin, after, changed } = self;
        let count = match changed {
            0 => "no Function changes".into(),
            1 => "1 Function changes".into(),
            count => format!("{count} Functions change"),
        };
        match (pin, after) {
            (Some(pin), _) => {
                format!("Stage {name}: pinned to {pin}, so no change to the plugins reaches it; {count}.")
            }
            (None, Some(after)) if *changed > 0 => {
                format!("Stage {name}: {count}. A rollout reaches it {after} after the stages before it.")
            }
            _ => format!("Stage {name}: {count}."),
        }
    }
}
