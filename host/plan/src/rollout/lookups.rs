//! The rollouts of objects that plugins look up, as they are saved, shown and commanded.
//!
//! Each object has a machine of its own, whose placements are the object's versions.

use fnsmith_object::{ObjectRef, printable};

use super::{
    facts::Command,
    report::Phase,
    saved::{LookupRollout, State},
};

/// On the ConfigMap that holds one object's [`LookupRollout`] and versions. Its value names the operator.
pub const LOOKUP_LABEL: &str = "fnsmith.dev/lookup";
pub const LOOKUP_KEY: &str = "lookup.json";

/// The operator's state lists this many, counting each stage of one, with this many items in each of their lists.
const MAX_SHOWN: usize = 50;
const MAX_ITEMS: usize = 3;

impl LookupRollout {
    /// As `--lookup` takes it.
    pub fn name(&self) -> String {
        let ObjectRef { kind, namespace, name, .. } = &self.object;
        [kind, namespace, name]
            .map(String::as_str)
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("/")
    }

    /// `wanted` is `KIND/NAMESPACE/NAME` or `KIND/NAME`.
    fn is_named(&self, wanted: &str) -> bool {
        let short = format!("{}/{}", self.object.kind, self.object.name);
        [self.name(), short].iter().any(|name| name.eq_ignore_ascii_case(wanted))
    }

    fn abridged(&self) -> Self {
        let mut state = State { sequence: Default::default(), stage_list: Default::default(), ..self.state.clone() };
        state.for_each_stage(|stage| {
            stage.machine = None;
            stage.withdrawn.clear();
            stage.tenures = Default::default();
            stage.stuck.truncate(MAX_ITEMS);
            stage.denied.truncate(MAX_ITEMS);
            for waves in [&mut stage.waves, &mut stage.way_back] {
                waves.more_in_flight += waves.in_flight.len().saturating_sub(MAX_ITEMS);
                waves.in_flight.truncate(MAX_ITEMS);
            }
        });
        Self { object: self.object.clone(), state }
    }

    /// That of all its stages together.
    pub fn phase(&self) -> Phase {
        self.state.phase_of_stages(None)
    }

    fn is_moving(&self) -> bool {
        self.phase() != Phase::Complete && !self.phase().is_stuck()
    }
}

impl State {
    /// Lists the lookups' rollouts that are not at rest. One that moves comes first, and then those that are stuck.
    pub fn record_lookups<'a>(&mut self, rollouts: impl Iterator<Item = &'a LookupRollout>) {
        let mut all: Vec<_> = rollouts.collect();
        all.sort_by_key(|one| (!one.phase().is_stuck(), !one.is_moving(), &one.object));
        if let Some(moving) = all.iter().position(|one| one.is_moving()) {
            all[..=moving].rotate_right(1);
        }
        let most = MAX_SHOWN / (self.stages.len() + 1);
        self.more_lookups = all.len().saturating_sub(most);
        self.lookups = all.into_iter().take(most).map(LookupRollout::abridged).collect();
    }

    /// The phase of all its rollouts together. That of a revision or takeover comes first.
    pub fn overall_phase(&self) -> Phase {
        self.phase_in(None)
    }

    /// The same for one stage, or for all.
    pub fn phase_in(&self, stage: Option<&str>) -> Phase {
        let mut of_lookups = self.lookups.iter().map(|lookup| lookup.state.phase_of_stages(stage));
        match (self.phase_of_stages(stage), of_lookups.find(|phase| *phase != Phase::Complete)) {
            (Phase::Complete | Phase::Waiting, Some(of_lookup)) => of_lookup,
            (own, _) => own,
        }
    }

    /// The rollout that `command` is meant for: the lookup's that is `named`, or else the only one that it could mean.
    pub fn subject_of(&self, command: Command, named: Option<&str>, stage: Option<&str>) -> Result<&Self, String> {
        let mut meant: Vec<_> = self.lookups.iter().collect();
        let own = || self.by_stage().filter(|(name, _)| stage.is_none_or(|stage| stage == *name)).map(|(_, own)| own);
        let phase = |one: &&LookupRollout| one.state.phase_of_stages(stage);
        match named {
            Some(named) => meant.retain(|one| one.is_named(named)),
            None if own().any(|own| own.phase != Phase::Complete) || command == Command::Pause => meant.clear(),
            None if command == Command::Resume => {
                meant.retain(|one| phase(one).is_stuck() && own().all(|own| !own.paused))
            }
            // One that is only unproven needs nobody.
            None if own().any(|own| own.unproven) || meant.iter().any(|one| phase(one) != Phase::Complete) => {
                meant.retain(|one| phase(one) != Phase::Complete);
            }
            None => {}
        }
        match (&meant[..], named) {
            ([one], _) => Ok(&one.state),
            ([], None) => Ok(self),
            ([], Some(named)) => Err(format!("`{}` has no rollout; see `fnsmith rollout status`", printable(named))),
            (several, _) => {
                let names: Vec<_> = several.iter().take(MAX_ITEMS).map(|one| printable(&one.name())).collect();
                Err(format!(
                    "{} lookups have a rollout; choose one with --lookup, such as {}",
                    several.len(),
                    names.join(" or ")
                ))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_lookups(phases: &[Phase]) -> State {
        let rollout = |(index, phase): (usize, &Phase)| LookupRollout {
            object: ObjectRef::new("v1", "Secret", "ns", &index.to_string()),
            state: State { phase: *phase, message: index.to_string(), ..State::new() },
        };
        let mut state = State::new();
        state.record_lookups(phases.iter().enumerate().map(rollout).collect::<Vec<_>>().iter());
        state
    }

    #[test]
    fn the_list_is_bounded_and_still_tells_whether_any_moves() {
        let mut phases = vec![Phase::Halted; 200];
        assert_eq!(with_lookups(&phases).overall_phase(), Phase::Halted);
        phases.push(Phase::Progressing);
        let state = with_lookups(&phases);
        assert_eq!((state.overall_phase(), state.lookups.len(), state.more_lookups), (Phase::Progressing, 50, 151));
        assert_eq!(State { phase: Phase::Blocked, ..state }.overall_phase(), Phase::Blocked);
    }

    #[test]
    fn a_command_goes_to_a_lookup_only_if_no_other_could_be_meant() {
        use Phase::*;
        let subject =
            |state: &State, command, named| state.subject_of(command, named, None).map(|state| state.message.clone());
        let state = with_lookups(&[Complete, Halted, Progressing]);
        assert_eq!(subject(&state, Command::Resume, None), Ok("1".into()));
        assert_eq!(subject(&state, Command::Pause, None), Ok("".into()));
        assert_eq!(subject(&state, Command::Abort, Some("secret/2")), Ok("2".into()));
        assert!(subject(&state, Command::Abort, None).unwrap_err().contains("--lookup, such as Secret/ns/2"));
        assert!(subject(&state, Command::Abort, Some("Secret/other/2")).is_err());
        assert_eq!(subject(&State { paused: true, ..state.clone() }, Command::Resume, None), Ok("".into()));
        assert_eq!(subject(&State { phase: Halted, ..state }, Command::Promote, None), Ok("".into()));
    }
}
