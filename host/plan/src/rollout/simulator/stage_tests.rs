use super::{
    Setting, Simulation,
    cluster::Revision,
    dice::Dice,
    leader::Fault,
    life::{Life, draw_stages},
    tests::{draw_revision, setting, stormy},
};

/// A storm in which people also edit the stages, relabel Functions and change the shards. No state is lost in it.
fn staged(seed: u64, fault: Option<Fault>) -> Simulation {
    let mut dice = Dice(seed);
    let plain = stormy(&mut dice, fault);
    let revisions = [Revision::GOOD].into_iter().chain((0..dice.between(1, 3)).map(|_| draw_revision(&mut dice)));
    let revisions: Vec<_> = revisions.collect();
    let mut maybe = |rate: f64| if dice.chance(0.5) { rate } else { 0.0 };
    let life = Life {
        plugin_edits: maybe(0.02),
        stage_edits: maybe(0.02),
        stage_commands: maybe(0.03),
        relabellings: maybe(0.03),
        shard_changes: maybe(0.03),
        lost_states: 0.0,
        ..plain.life
    };
    let stages = Some(draw_stages(1, &mut dice));
    Simulation::new(Setting { functions: 3 + dice.below(9), storm: 300, revisions, life, stages, ..plain }, dice)
}

fn run_history(seed: u64, fault: Option<Fault>, is_traced: bool) -> Result<Simulation, String> {
    let mut simulation = staged(seed, fault);
    simulation.is_traced = is_traced;
    match simulation.weather_storm(false).and_then(|_| simulation.calm_down()) {
        Ok(()) => Ok(simulation),
        Err(broken) => Err(format!("seed {seed}, at {} s: {broken}", simulation.cluster.now)),
    }
}

#[test]
fn the_rules_hold_across_stages_and_shards() {
    let (first, count) = (setting("FNSMITH_TEST_SEED", 0), setting("FNSMITH_TEST_HISTORIES", 1000));
    let broken: Vec<_> = (first..first + count).filter_map(|seed| run_history(seed, None, count == 1).err()).collect();
    assert!(broken.is_empty(), "{} histories break a rule:\n{}", broken.len(), broken.join("\n"));
}

#[test]
fn the_rules_find_a_shard_that_goes_its_own_way() {
    for (fault, rule) in [
        (Fault::OtherShardsAreIgnored, "rule 7"),
        (Fault::OtherShardsAreIgnored, "rule 4"),
        (Fault::ArrivalsGetTheBase, "rule 4"),
    ] {
        let mut broken = (0..5000).filter_map(|seed| run_history(seed, Some(fault), false).err());
        assert!(broken.any(|broken| broken.contains(rule)), "{fault:?} went unnoticed by {rule}");
    }
}

#[test]
fn once_all_is_calm_a_change_of_shards_moves_no_function() {
    let (first, count) = (setting("FNSMITH_TEST_SEED", 0), setting("FNSMITH_TEST_HISTORIES", 300));
    for seed in first..first + count {
        let mut simulation = staged(seed, None);
        simulation.is_traced = count == 1;
        // A command reaches only the shards that can obey it, and so may leave them apart.
        simulation.setting.life = Life { commands: 0.0, stage_commands: 0.0, ..simulation.setting.life };
        simulation.weather_storm(false).unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
        simulation.cluster.mend_control_plane();
        let children_after = |simulation: &mut Simulation, ticks: usize| {
            (0..ticks).try_for_each(|_| simulation.tick(&Life::default())).unwrap();
            Vec::from_iter(simulation.cluster.functions.iter().map(|function| function.written))
        };
        let before = children_after(&mut simulation, 250);
        // That rollout is not over, and another shard's Functions may give it the canary that it lacks.
        let mut states = simulation.cluster.shards.iter().filter_map(|shard| shard.saved.as_ref());
        if states.any(|state| state.by_stage().any(|(_, stage)| stage.unproven)) {
            continue;
        }
        for ticks in [40, 1, 40, 40] {
            simulation.cluster.is_split ^= true;
            assert_eq!(children_after(&mut simulation, ticks), before, "seed {seed}: {}", simulation.cluster);
        }
    }
}
