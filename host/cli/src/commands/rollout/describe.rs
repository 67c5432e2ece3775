//! Rollouts as text.

use clap::builder::styling::AnsiColor;
use fnsmith_object::printable;
use fnsmith_plan::rollout::{Note, Phase, State};

use crate::input::rollouts::Rollout;

const NAMES_SHOWN: usize = 10;

pub(super) fn describe(rollouts: &[Rollout]) -> String {
    rollouts.iter().map(describe_one).collect::<Vec<_>>().join("\n")
}

fn describe_one(Rollout { instance, state }: &Rollout) -> String {
    let colour = match state.phase {
        Phase::Complete => AnsiColor::Green,
        phase if phase.is_stuck() => AnsiColor::Red,
        _ => AnsiColor::Yellow,
    };
    let style = colour.on_default().bold();
    let mut text = format!("Rollout of {}: {style}{}{style:#}\n", printable(instance.name()), state.phase);
    let mut line = |label: &str, value: &str| text.push_str(&format!("  {label:10} {}\n", printable(value)));
    line("last good", state.stable.as_deref().map_or("none", State::short));
    state.candidate.iter().for_each(|candidate| line("new", State::short(candidate)));
    for (label, waves) in
        [("waves", &state.waves), ("takeover", &state.takeover)].into_iter().filter(|(_, waves)| waves.total() > 0)
    {
        line(
            label,
            &format!("{} healthy, {} in flight, {} waiting", waves.healthy, waves.in_flight.len(), waves.waiting),
        );
        for flight in waves.in_flight.iter().take(NAMES_SHOWN) {
            line("in flight", &flight.function.qualified_name());
        }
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
