//! Rollouts as text.

use clap::builder::styling::AnsiColor;
use fnsmith_object::printable;
use fnsmith_plan::rollout::{Note, Phase, State, Waves};

use crate::input::rollouts::Rollout;

const NAMES_SHOWN: usize = 10;

pub(super) fn describe(rollouts: &[Rollout]) -> String {
    rollouts.iter().map(describe_one).collect::<Vec<_>>().join("\n")
}

fn describe_one(Rollout { instance, state }: &Rollout) -> String {
    let mut own = state.clone();
    // Under a lookup's phase, the counts of a revision that is through would be taken for the lookup's.
    if state.overall_phase() != state.phase {
        own.waves = Waves::default();
        own.way_back = Waves::default();
    }
    let mut text = heading(&format!("Rollout of {}", instance.name()), state.overall_phase()) + &details(&own);
    for lookup in &state.lookups {
        text += &heading(&format!("Change to {}", lookup.name()), lookup.state.phase);
        text += &details(&lookup.state);
    }
    if state.more_lookups > 0 {
        text += &format!("And the changes to {} more objects\n", state.more_lookups);
    }
    text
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
    let mut line = |label: &str, value: &str| text.push_str(&format!("  {label:10} {}\n", printable(value)));
    line("last good", &state.stable.as_ref().map_or("none".into(), ToString::to_string));
    if let Some(candidate) = &state.candidate {
        let doubt = if state.unproven { ", unproven: no Function that it changes has run pods on it" } else { "" };
        line("new", &format!("{candidate}{doubt}"));
    }
    if let Some(undo) = &state.undo {
        line("undo", &format!("to {}, until the plugin ConfigMaps change", undo.to));
    }
    for (label, waves) in [("waves", &state.waves), ("way back", &state.way_back), ("takeover", &state.takeover)] {
        if waves.total() > 0 {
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
