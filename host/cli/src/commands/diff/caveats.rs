//! Warnings about what a diff does not show, or shows before the operator would do it.

use fnsmith_plan::rollout::{LookupRollout, Phase, REST, State};
use fnsmith_sdk::Diagnostic;

use super::{
    outlook::{FunctionOutlook, Outlook},
    proposal::{ProposedObjects, ProposedPlugins},
};
use crate::{input::installation::Installation, output::message::Message};

pub(super) fn all(
    installation: &Installation,
    plugins: &ProposedPlugins,
    objects: &ProposedObjects,
    outlooks: &[FunctionOutlook],
) -> Vec<Message> {
    let mut warnings = Vec::from_iter(installation.doubt());
    warnings.extend(of_no_operator(installation));
    warnings.extend(outlooks.is_empty().then(|| Diagnostic::warning("no Function was found").help("check -n and -l")));
    warnings.extend(of_unserved(outlooks, &installation.namespace));
    warnings.extend(of_rollouts(installation, plugins, objects));
    // A plugin may have gone on without the object, so that a change is shown which the operator would not make.
    warnings.extend(objects.lookups.denials().into_iter().map(Diagnostic::warning));
    let note = of_stand_ins(objects).map(|note| Message { is_note: true, ..note.into() });
    warnings.into_iter().map(Message::from).chain(note).collect()
}

/// One for each rollout that keeps something from Functions.
fn of_rollouts(installation: &Installation, plugins: &ProposedPlugins, objects: &ProposedObjects) -> Vec<Diagnostic> {
    let mut causes = Vec::new();
    for state in installation.states() {
        let is_outdated = plugins.differ() || state.observed != installation.fingerprint;
        for (name, stage) in state.by_stage() {
            let place = if state.stages.is_empty() { String::new() } else { format!("in the stage {name}, ") };
            let is_outdated = is_outdated && state.stage_list.pin(name).is_none();
            causes.extend(of_revision(stage, is_outdated).map(|cause| place + &cause));
        }
        if !state.stages_fault.is_empty() {
            causes.push(format!("no rollout goes on until the stages are corrected: {}", state.stages_fault));
        }
        let is_read = |change: &&LookupRollout| objects.lookups.has_fetched(&change.object);
        let held = state.lookups.iter().filter(|change| change.phase() != Phase::Complete);
        for change in held.filter(|change| change.state.is_withdrawn_up_to(REST) || is_read(change)) {
            if !objects.releases(&change.object) {
                causes.push(of_lookup(change));
            }
        }
    }
    causes.dedup();
    causes.into_iter().map(|cause| Diagnostic::warning(cause).help("see `fnsmith rollout status`")).collect()
}

/// With `is_outdated`, the state is about other plugins than are wanted.
fn of_revision(state: &State, is_outdated: bool) -> Option<String> {
    if state.is_withdrawn() && !is_outdated {
        let how = if state.undo.is_some() { "undone".into() } else { state.candidate_phase.to_string() };
        return Some(format!(
            "the last change to the plugins is `{how}`, so each Function is shown on the revision that it has"
        ));
    }
    if state.candidate_phase == Phase::Blocked && !is_outdated {
        return Some(format!(
            "the last change to the plugins is `blocked`, and reaches no Function until that is mended: {}",
            state.message
        ));
    }
    let has_change = is_outdated || state.candidate.is_some();
    (state.paused && has_change)
        .then(|| "rollouts are `paused`, so Functions get a change to the plugins only after that".into())
}

fn of_lookup(change: &LookupRollout) -> String {
    let (name, phase) = (change.name(), change.phase());
    match change.state.is_withdrawn_up_to(REST) {
        true => format!("the change to {name} is `{phase}`, so each Function is shown with the version that it has"),
        false => {
            format!("this shows {name} as it is, but Functions get that only by its rollout, whose phase is `{phase}`")
        }
    }
}

fn of_unserved(outlooks: &[FunctionOutlook], namespace: &str) -> Option<Diagnostic> {
    let count = outlooks.iter().filter(|one| matches!(one.outlook, Outlook::Unserved(_))).count();
    let cause =
        format!("the operators in `{namespace}` do not serve {count} of the Functions, so nothing is shown of them");
    (count > 0).then(|| Diagnostic::warning(cause).help("to see what they would get if one did, pass --unserved"))
}

fn of_stand_ins(objects: &ProposedObjects) -> Option<Diagnostic> {
    let names: Vec<_> = objects.lookups.stood_in_for().iter().map(ToString::to_string).collect();
    let cause =
        format!("these cannot be read in the cluster, so the files are taken to change none: {}", names.join(", "));
    (!names.is_empty()).then(|| Diagnostic::warning(cause))
}

fn of_no_operator(installation: &Installation) -> Option<Diagnostic> {
    let cause =
        format!("no operator was found in `{}`, so this shows what one with no flags would do", installation.namespace);
    let help = "that is right before a takeover; otherwise pass --operator-namespace";
    installation.operators().is_empty().then(|| Diagnostic::warning(cause).help(help))
}
