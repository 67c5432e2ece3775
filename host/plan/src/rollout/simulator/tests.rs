use std::time::Duration;

use super::{
    Setting, Simulation,
    cluster::{Change, Revision},
    dice::Dice,
    leader::Fault,
    life::Life,
    silence::Silence,
    workload::Behaviour,
};
use crate::rollout::{Budget, Pace, Phase};

/// A number from the environment, for a longer run.
pub(super) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub(super) fn draw_revision(dice: &mut Dice) -> Revision {
    let changes =
        [Change::Pods, Change::Pods, Change::Pods, Change::OnlyService, Change::RenamesWorkload, Change::DropsClaim];
    let behaviours =
        [Behaviour::Good, Behaviour::Good, Behaviour::NeverReady, Behaviour::CrashesAfter(dice.between(2, 8))];
    Revision {
        change: changes[dice.below(changes.len())],
        reach: [1, 1, 2, 3][dice.below(4)],
        behaviour: behaviours[dice.below(behaviours.len())],
        spares_one: dice.chance(0.2),
    }
}

/// A small fleet in a rough cluster. Each kind of trouble is left out of half of the histories.
pub(super) fn stormy(dice: &mut Dice, fault: Option<Fault>) -> Setting {
    let revisions = [Revision::GOOD].into_iter().chain((0..dice.between(1, 2)).map(|_| draw_revision(dice)));
    let revisions: Vec<_> = revisions.collect();
    let mut maybe = |rate: f64| if dice.chance(0.5) { rate } else { 0.0 };
    let life = Life {
        idle_share: maybe(0.3) + maybe(0.7) * maybe(1.0),
        crashing_share: maybe(0.15),
        restarts: maybe(0.02),
        evictions: maybe(0.05),
        longest_crowding: 20,
        scalings: maybe(0.1),
        edits: maybe(0.05),
        suspensions: maybe(0.02),
        creations: maybe(0.02),
        deletions: maybe(0.02),
        crashes: maybe(0.02) + maybe(0.2) * maybe(1.0),
        blind_spells: maybe(0.02),
        refused_reads: maybe(0.02),
        refused_saves: maybe(0.02),
        lost_states: maybe(0.01) * maybe(1.0),
        delays: maybe(0.3),
        plugin_edits: if revisions.len() > 2 { 0.03 } else { 0.0 },
        commands: maybe(0.02) * maybe(1.0),
        ..Life::default()
    };
    let budget = if dice.chance(0.5) { Budget::Count(1 + dice.below(3)) } else { Budget::Percent(30) };
    let pace = Pace { budget, deadline: Duration::from_secs(40), soak: Duration::from_secs(12) };
    Setting {
        functions: 1 + dice.below(9),
        pace,
        tick: 2,
        slowest_start: 10,
        revisions,
        life,
        storm: 160,
        fault,
        silence: None,
        stages: None,
    }
}

fn run_history(seed: u64, fault: Option<Fault>, is_traced: bool) -> Result<(), String> {
    let mut dice = Dice(seed);
    let mut simulation = Simulation::new(stormy(&mut dice, fault), dice);
    simulation.is_traced = is_traced;
    let result = simulation.weather_storm(false).and_then(|_| simulation.calm_down());
    result.map_err(|broken| format!("seed {seed}, at {} s: {broken}", simulation.cluster.now))
}

#[test]
fn the_six_rules_hold_in_every_history() {
    let first = setting("FNSMITH_TEST_SEED", 0);
    let count = setting("FNSMITH_TEST_HISTORIES", 10_000);
    let broken: Vec<_> = (first..first + count).filter_map(|seed| run_history(seed, None, count == 1).err()).collect();
    assert!(broken.is_empty(), "{} histories break a rule:\n{}", broken.len(), broken.join("\n"));
}

#[test]
fn the_rules_find_each_fault_that_is_put_back() {
    for (fault, rule) in [
        (Fault::EmptyCacheMeansNoFunctions, "rule 3"),
        (Fault::UnreadableMeansFirstStart, "rule 1"),
        (Fault::NoSoak, "rule 2"),
        (Fault::ServiceChangeIsHarmless, "rule 1"),
    ] {
        let mut broken = (0..1000).filter_map(|seed| run_history(seed, Some(fault), false).err());
        assert!(broken.any(|broken| broken.contains(rule)), "{fault:?} went unnoticed");
    }
}

/// A good revision, in a storm that keeps the plugins and the saved state, and suspends and deletes no Function.
fn with_silence(seed: u64, hides_harm: bool) -> Simulation {
    let mut dice = Dice(seed);
    let from = if hides_harm { 0 } else { dice.between(0, 60) };
    let silence = Some(Silence { from, until: from + dice.between(10, 100), hides_harm });
    let setting = stormy(&mut dice, None);
    let life = Life { plugin_edits: 0.0, lost_states: 0.0, deletions: 0.0, suspensions: 0.0, ..setting.life };
    Simulation::new(Setting { revisions: vec![Revision::GOOD; 2], life, silence, ..setting }, dice)
}

#[test]
fn a_function_that_preflight_gets_no_answer_for_keeps_its_veto() {
    let mut halts = 0;
    for seed in 0..setting("FNSMITH_TEST_HISTORIES", 1000) {
        let mut simulation = with_silence(seed, true);
        let life = simulation.setting.life.clone();
        while simulation.cluster.now < simulation.setting.storm {
            simulation.tick(&life).unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
            let cluster = &simulation.cluster;
            assert!(!cluster.has(0, 1), "seed {seed}: it has got the revision that breaks it: {cluster}");
        }
        halts += usize::from(simulation.phase() == Some(Phase::Halted));
    }
    assert!(halts > 100, "only {halts} rollouts went ahead of it");
}

#[test]
fn a_rollout_ends_once_the_server_answers_again() {
    for seed in 0..setting("FNSMITH_TEST_HISTORIES", 1000) {
        let mut simulation = with_silence(seed, false);
        let result = simulation.weather_storm(false).and_then(|_| simulation.calm_down());
        result.unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
    }
}

/// The default pace, and a fleet of about two pods a Function that has a busy day.
fn ordinary(functions: usize, budget: Budget) -> Setting {
    const TICK: f64 = 5.0;
    let per_function = |every_seconds: f64| functions as f64 * TICK / every_seconds;
    let (hour, day) = (3600.0, 86_400.0);
    let life = Life {
        idle_share: 0.1,
        crashing_share: 0.002,
        flaky_share: 0.01,
        restarts: 2.0 * per_function(30.0 * day),
        flaky_restarts: 0.01 * per_function(hour),
        evictions: 2.0 * per_function(day),
        longest_crowding: 120,
        scalings: per_function(2.0 * hour),
        edits: per_function(day),
        suspensions: per_function(30.0 * day),
        creations: per_function(10.0 * day),
        deletions: per_function(10.0 * day),
        crashes: TICK / (3.0 * hour),
        blind_spells: TICK / hour,
        refused_saves: TICK / hour,
        delays: 0.05,
        ..Life::default()
    };
    let pace = Pace { budget, deadline: Duration::from_secs(300), soak: Duration::from_secs(30) };
    let revisions = vec![Revision::GOOD; 2];
    Setting {
        functions,
        pace,
        tick: TICK as i64,
        slowest_start: 90,
        revisions,
        life,
        storm: 100 * 3600,
        fault: None,
        silence: None,
        stages: None,
    }
}

#[test]
fn few_good_revisions_halt_in_a_fleet_of_ten_thousand() {
    let rollouts = setting("FNSMITH_TEST_ROLLOUTS", 3);
    let (mut halted, mut minutes) = (0, 0);
    let first = setting("FNSMITH_TEST_SEED", 0);
    for seed in first..first + rollouts {
        let mut simulation = Simulation::new(ordinary(10_000, Budget::Percent(10)), Dice(seed));
        let end = simulation.weather_storm(true).unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
        if end != Some(Phase::Complete) {
            println!("seed {seed}: {:?}", simulation.cluster.saved().map(|saved| &saved.message));
            halted += 1;
        }
        minutes += simulation.cluster.now / 60;
        assert!(serde_json::to_string(&simulation.cluster.saved()).unwrap().len() < 30_000);
    }
    println!("{halted} of {rollouts} good revisions halted; a rollout took {} minutes", minutes / rollouts as i64);
    assert!(halted * 100 < rollouts);
}

/// With a budget of one, the number of steps grows with the fleet, so each must cost the same.
#[test]
fn the_work_of_a_rollout_grows_no_faster_than_the_fleet() {
    for budget in [Budget::Count(1), Budget::Percent(10)] {
        let work_for_each = |functions: usize| {
            let setting = Setting { life: Life::default(), slowest_start: 5, ..ordinary(functions, budget) };
            let mut simulation = Simulation::new(setting, Dice(1));
            assert_eq!(simulation.weather_storm(true), Ok(Some(Phase::Complete)));
            simulation.work / functions as u64
        };
        let (small, large) = (work_for_each(200), work_for_each(2000));
        assert!(large * 10 <= small * 12, "{budget:?}: {small} looks at each of 200, and {large} at each of 2,000");
    }
}
