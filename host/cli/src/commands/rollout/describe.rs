//! Rollouts as text.

use clap::builder::styling::AnsiColor;
use fnsmith_object::printable;
use fnsmith_plan::rollout::{Note, Phase, Stages, State, Waves};

use crate::input::rollouts::Rollout;

const NAMES_SHOWN: usize = 10;

/// With `only`, the other stages are left out.
pub(super) fn describe(rollouts: &[Rollout], only: Option<&str>) -> String {
    rollouts.iter().map(|rollout| describe_one(rollout, only)).collect::<Vec<_>>().join("\n")
}

fn describe_one(Rollout { instance, state }: &Rollout, only: Option<&str>) -> String {
    let (mut own, phase) = (state.clone(), state.phase_in(only));
    // Under a lookup's phase, the counts of a revision that is through would be taken for the lookup's.
    if phase != state.phase && state.stages.is_empty() {
        own.waves = Waves::default();
        own.way_back = Waves::default();
    }
    let mut text = heading(&format!("Rollout of {}", instance.name()), phase);
    if !state.stages_fault.is_empty() {
        text += &line("stages", &format!("{}; no Function moves forward until then", state.stages_fault));
    }
    text += &stages(&own, &state.stage_list, only);
    for lookup in &state.lookups {
        text += &heading(&format!("Change to {}", lookup.name()), lookup.state.phase_in(only));
        text += &stages(&lookup.state, &Stages::default(), only);
    }
    if state.more_lookups > 0 {
        text += &format!("And the changes to {} more objects\n", state.more_lookups);
    }
    text
}

/// `settings` has the waits and the pins to show.
fn stages(state: &State, settings: &Stages, only: Option<&str>) -> String {
    if state.stages.is_empty() && settings.is_empty() {
        return details(state);
    }
    let mut text = String::new();
    for (name, stage) in state.by_stage().filter(|(name, _)| only.is_none_or(|only| only == *name)) {
        let setting = match (settings.pin(name), settings.after(name)) {
            (Some(pin), _) => format!(", pinned to {pin}"),
            (None, Some(after)) => format!(", after {after}"),
            (None, None) => String::new(),
        };
        let part = heading(&format!("Stage {name}{setting}"), stage.phase) + &details(stage);
        text.extend(part.lines().map(|line| format!("  {line}\n")));
    }
    text
}

fn line(label: &str, value: &str) -> String {
    format!("  {label:10} {}\n", printable(value))
}

fn heading(title: &str, phase: Phase) -> String {
    let colour = match phase {
        Phase::Complete => AnsiColor::Green,
        phase if phase.is_stuck() => AnsiColor::Red,
        _ => AnsiColor::Yellow,
    };
    let style = colour.on_default().bold();
    format!("{}: {style}{phase}{style:#}\n", printable(title))
}

fn details(state: &State) -> String {
    let mut text = String::new();
    let mut line = |label: &str, value: &str| text.push_str(&line(label, value));
    line("last good", &state.stable.as_ref().map_or("none".into(), ToString::to_string));
    if let Some(candidate) = &state.candidate {
        let doubt = if state.unproven { ", unproven: no Function that it changes has run pods on it" } else { "" };
        line("new", &format!("{candidate}{doubt}"));
    }
    if let Some(undo) = &state.undo {
        line("undo", &format!("to {}, until the plugin ConfigMaps change", undo.to));
    }
    for (label, waves) in [("waves", &state.waves), ("way back", &state.way_back), ("takeover", &state.takeover)] {
        // The counts of a stage that waits are those of its last rollout.
        if waves.total() > 0 && state.phase != Phase::Waiting {
            line(label, &format!("{} healthy, {} in flight, {} waiting", waves.healthy, waves.flying(), waves.waiting));
        }
        for flight in waves.in_flight.iter().take(NAMES_SHOWN) {
            line("in flight", &flight.function.qualified_name());
        }
    }
    state.describe_prunes().iter().for_each(|children| line("prunes", children));
    if !state.waits_for.is_empty() {
        line("waits for", &state.waits_for);
    }
    if state.pods_forbidden {
        line("pods", "the operator may not list pods and ReplicaSets, so it judges by workloads alone");
    }
    if state.paused {
        line("paused", "until `fnsmith rollout resume`");
    }
    if !state.message.is_empty() {
        line("why", &state.message);
    }
    for (label, notes) in [("stuck", &state.stuck), ("denied", &state.denied)] {
        notes.iter().take(NAMES_SHOWN).map(Note::to_string).for_each(|note| line(label, &note));
        if notes.len() > NAMES_SHOWN {
            line(label, "and more; `-o json` lists up to 100");
        }
    }
    text
}
