use serde_json::json;

use super::*;
use crate::rollout::{Facts, REST, StageFacts, Subject};

/// Every key as the first release wrote it, with `changes` on top.
fn format_1(changes: Value) -> State {
    let waves = json!({"healthy": 0, "inFlight": [], "waiting": 0});
    let mut state = json!({
        "format": 1, "phase": "complete", "candidatePhase": "complete", "message": "", "stable": "good", "candidate": null,
        "inUse": [], "withdrawn": {}, "paused": false, "promoted": false, "waves": waves, "takeover": waves, "stuck": [],
        "denied": [], "observed": "plugins", "command": "",
    });
    fnsmith_sdk::merge(&mut state, &changes);
    State::read(&json!({"data": {"state.json": state.to_string()}})).unwrap()
}

fn halted() -> State {
    let note = json!({"subject": "ns/f", "reason": "NotHealthy", "message": "why"});
    format_1(json!({"candidate": "old", "candidatePhase": "halted", "withdrawn": {"old": "halted"}, "stuck": [note]}))
}

/// One turn of an operator whose plugin ConfigMaps have this fingerprint, and load as `revision`.
fn turn(state: &mut State, fingerprint: &str, revision: Option<&str>) {
    let (revision, now) = (revision.map(Placement::new), Timestamp::UNIX_EPOCH);
    state.observe(fingerprint);
    let asking = Asking { subject: Subject::Plugins, present: revision.as_ref(), siblings: &[], now };
    let wanted = state.wanted_by_stage(&asking).remove(0);
    revision.iter().for_each(|revision| state.extend_withdrawal_to(revision, REST));
    let stage = StageFacts { name: REST.into(), wanted, fleet: None, is_alone: false };
    let steps = state.step_stages(vec![stage], None, &Facts::new(Subject::Plugins, None), now);
    state.record_stage(&steps[0], None, now);
}

#[test]
fn the_same_plugins_stay_halted_under_another_name_and_corrected_ones_do_not() {
    for (fingerprint, phase, notes) in [("plugins", Phase::Halted, 1), ("corrected", Phase::Preflight, 0)] {
        let mut state = halted();
        turn(&mut state, fingerprint, Some("new"));
        assert_eq!((state.phase, state.stuck.len(), state.candidate), (phase, notes, Some(Placement::new("new"))));
    }
}

#[test]
fn they_stay_halted_if_a_plugin_fails_to_load_in_between() {
    let mut state = halted();
    turn(&mut state, "plugins and a broken one", None);
    assert_eq!(state.phase, Phase::Blocked);
    turn(&mut state, "plugins", Some("new"));
    assert_eq!(state.phase, Phase::Halted);
}

#[test]
fn every_phase_of_format_1_opens_and_keeps_its_keys() {
    let flight =
        json!({"function": {"apiVersion": "a/v1", "kind": "Function", "namespace": "n", "name": "f"}, "since": 5});
    let midway = json!({"candidate": "new", "candidatePhase": "progressing", "inUse": ["new"], "promoted": true, "waves": {"inFlight": [flight]}});
    for (changes, plugins, phase) in [
        (json!({}), Some("good"), Phase::Complete),
        (json!({"candidatePhase": "progressing"}), Some("good"), Phase::Complete),
        (json!({"candidatePhase": "blocked"}), None, Phase::Blocked),
        (
            json!({"candidate": "new", "candidatePhase": "aborted", "withdrawn": {"new": "aborted"}}),
            Some("new"),
            Phase::Aborted,
        ),
        (midway, Some("new"), Phase::Preflight),
    ] {
        let mut state = format_1(changes);
        let before = state.clone();
        turn(&mut state, "plugins", plugins);
        assert_eq!((state.phase, &state.stable, &state.in_use), (phase, &before.stable, &before.in_use));
        assert_eq!((state.promoted, &state.withdrawn), (before.promoted, &before.withdrawn));
        assert_eq!(State::read(&json!({"data": {"state.json": json!(state).to_string()}})), Ok(state));
    }
    assert!(!format_1(json!({"takeover": {"inFlight": [flight]}})).takeovers(Timestamp::UNIX_EPOCH).is_resting());
}

/// With another fingerprint, an upgrade would take halted plugins for corrected ones.
#[test]
fn the_fingerprint_is_that_of_format_1() {
    let config_maps = [
        json!({"metadata": {"name": "b"}, "data": {"z": "1", "a": "2"}}),
        json!({"metadata": {"name": "a"}, "binaryData": {"m": "AA=="}}),
    ];
    assert_eq!(fingerprint(&config_maps), "f3768119afe15c083ee058d5ce7a3d50a24a0c1e8d13ebf0eccfbc3733a9b3f4");
}
