//! Rollouts that wait for a person, and stages that do not count.

use std::collections::HashSet;

use fnsmith_plan::rollout::{Phase, REST, STAGES_CONFIG_MAP, Stages, State};

use super::{report::Report, subject::Subject};
use crate::input::rollouts::{self, Rollout};

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Subject { site, remote, operator_namespace, .. } = subject;
    let all = remote.wait(rollouts::all(&remote.api, operator_namespace))?;
    let unreadable = site.installation.stages.as_ref().and_then(|config_map| Stages::read(config_map).err());
    let refused = all.iter().map(|rollout| rollout.state.stages_fault.clone()).find(|fault| !fault.is_empty());
    if let Some(fault) = unreadable.or(refused) {
        let remedy = format!("correct the ConfigMap {operator_namespace}/{STAGES_CONFIG_MAP}");
        report.fail(format!("the stages do not count, so no rollout goes on: {fault}"), remedy);
    }
    warn_of_empty_stages(subject, report);
    let remedy = format!("see `fnsmith rollout status -n {operator_namespace}`");
    for Rollout { instance, state } in &all {
        for (place, stage) in stages_of(state) {
            check_stage(&format!("{instance}{place}"), stage, &remedy, report);
        }
        for lookup in &state.lookups {
            for (place, stage) in stages_of(&lookup.state).filter(|(_, stage)| stage.phase.is_stuck()) {
                let message = format!("the change to {}{place} is {}: {}", lookup.object, stage.phase, stage.message);
                if stage.phase == Phase::Aborted {
                    report.warn(message, &remedy)
                } else {
                    report.fail(message, &remedy)
                }
            }
        }
    }
    report.else_ok("none is stuck");
    Ok(())
}

/// A slip in a namespace's name makes the next stage the first to try a change.
fn warn_of_empty_stages(subject: &Subject<'_>, report: &mut Report) {
    let sees_all = subject.is_whole_fleet && subject.namespace.is_empty() && !subject.functions.is_empty();
    let config_map = subject.site.installation.stages.as_ref().filter(|_| sees_all);
    let Some(Ok(stages)) = config_map.map(Stages::read) else { return };
    let served = subject.functions.iter().filter(|function| subject.is_served(function));
    let used: HashSet<_> = served.map(|function| subject.lookups.stage_of(function, &stages)).collect();
    for name in stages.names().into_iter().filter(|name| **name != *REST && !used.contains(name)) {
        let message = format!("the stage {name} has no Function, so it passes every change on with no proof");
        report.warn(message, "check its namespaces and selectors, and those of the stages after it");
    }
}

/// Each with the words that name it, if there are several.
fn stages_of(state: &State) -> impl Iterator<Item = (String, &State)> {
    let place = |name: &str| if state.stages.is_empty() { String::new() } else { format!(" in the stage {name}") };
    state.by_stage().map(move |(name, stage)| (place(name), stage))
}

fn check_stage(name: &str, stage: &State, remedy: &str, report: &mut Report) {
    let message = format!("the rollout of {name} is {}", stage.phase);
    match stage.phase {
        Phase::Blocked | Phase::Halted => report.fail(format!("{message}: {}", stage.message), remedy),
        Phase::Aborted | Phase::Paused => report.warn(message, remedy),
        _ => {}
    }
    if let Some(undo) = &stage.undo {
        let message = format!("the plugins of {name} are undone to {}, so their ConfigMaps do not count", undo.to);
        report.warn(message, "correct the ConfigMaps; any edit of one ends the undo");
    }
    if stage.pods_forbidden {
        report.warn(
            format!("the rollout of {name} judges by workloads alone, and takes any lost pod for a failure"),
            "grant the operator list on pods and replicasets",
        );
    }
}
