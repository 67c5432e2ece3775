//! What `fnsmith rollout` asks for. It sets an annotation on the state's ConfigMap, and the state echoes it.

use std::collections::BTreeSet;

use fnsmith_object::{Reason, printable, suggestion};

use super::{
    facts::{Command, Request},
    placement::Placement,
    report::Phase,
    saved::{State, Undo},
    stages::{REST, StageName},
};

pub const COMMAND_ANNOTATION: &str = "fnsmith.dev/command";
/// The command that ends a stage's wait. It is no machine's business, so it is no [`Command`].
const LET_THROUGH: &str = "let-through";

/// A command, as the annotation holds it: `COMMAND PLACEMENT NONCE [STAGE]`.
#[derive(Clone, Debug)]
pub struct Order {
    /// `None` for [`LET_THROUGH`].
    command: Option<Command>,
    /// The candidate that it was sent to, so that a late command cannot promote another. For `undo`, where to go.
    placement: Placement,
    /// All, if it names none.
    stage: Option<StageName>,
}

impl Order {
    fn parse(annotation: &str) -> Option<Self> {
        let mut words = annotation.split(' ');
        let command = match words.next()? {
            LET_THROUGH => None,
            word => Some(word.parse().ok()?),
        };
        Some(Self { command, placement: Placement::new(words.next()?), stage: words.nth(1).map(Into::into) })
    }

    fn covers(&self, stage: &str) -> bool {
        self.stage.as_deref().is_none_or(|named| named == stage)
    }

    /// Whether it is a `resume` that only ends a pause.
    pub fn ends_pause(&self, state: &State) -> bool {
        self.command == Some(Command::Resume) && state.by_stage().any(|(name, stage)| stage.paused && self.covers(name))
    }

    /// Whether one stage is paused once this is carried out, as far as `pause` and `resume` go.
    pub fn leaves_paused(&self, stage: &str, state: &State) -> bool {
        match self.command.filter(|_| self.covers(stage)) {
            Some(Command::Pause) => true,
            Some(Command::Resume) => false,
            _ => state.stage(stage).paused,
        }
    }

    /// What it asks of one stage's machine.
    pub fn request_for(&self, stage: &str, state: &State) -> Option<Request> {
        let (command, own) = (self.command.filter(|_| self.covers(stage))?, state.stage(stage));
        // The end of one stage's pause must not send out what another has halted.
        if self.ends_pause(state) && !own.paused {
            return None;
        }
        Some(Request { command, is_current: self.placement.name() == candidate_word(own) })
    }

    /// The same order, if it can be meant for the rollout of a looked-up object that has this state.
    pub fn for_lookup(&self, state: &State) -> Option<Self> {
        let is_named = |(_, stage): (&str, &State)| {
            [&stage.candidate, &stage.awaited].iter().any(|named| named.as_ref() == Some(&self.placement))
        };
        let is_for_all = matches!(self.command, Some(Command::Pause | Command::Undo));
        (!is_for_all && (state.by_stage().any(is_named) || self.placement.name() == "-")).then(|| self.clone())
    }
}

fn candidate_word(state: &State) -> &str {
    state.candidate.as_ref().map_or("-", Placement::name)
}

fn encode(command: &str, placement: &str, nonce: u128, stage: Option<&str>) -> String {
    let stage = stage.map(|stage| format!(" {stage}")).unwrap_or_default();
    format!("{command} {placement} {nonce}{stage}")
}

impl Command {
    /// What to send to one stage in this state, or why there is nothing.
    fn for_state(self, state: &State) -> Result<Self, &'static str> {
        let is_broken = state.candidate.is_none() && state.phase == Phase::Blocked;
        let lacks_answers = state.stuck.iter().any(|note| note.reason == Reason::Retrying.to_string());
        match (self, state.phase) {
            (Self::Pause | Self::Resume | Self::Undo, _) => Ok(self),
            (Self::Abort | Self::PromoteAll, _) if state.unproven => Ok(self),
            (Self::Abort, _) if !state.in_use.is_empty() && (is_broken || state.candidate.is_some()) => Ok(self),
            (Self::Promote, Phase::Progressing | Phase::Complete) if lacks_answers => Ok(self),
            (Self::Promote, Phase::Complete) if state.unproven => Ok(Self::PromoteAll),
            _ if is_broken => Err("a plugin does not load, so nothing rolls out; correct or delete its ConfigMap"),
            (_, Phase::Complete) => Err("no rollout is under way"),
            (_, Phase::Waiting) if state.candidate.is_none() => Err("it waits for the stages before it"),
            (Self::Abort, _) if state.candidate.is_none() => Err(
                "there is no new revision to go back from; `pause` stops a takeover, and `undo` a last good revision",
            ),
            (Self::Promote, Phase::Halted | Phase::Aborted) => Ok(Self::PromoteAll),
            (Self::Promote, Phase::Progressing | Phase::Paused) => {
                Err("the rollout is not blocked; to skip its waves, pass --all")
            }
            _ => Ok(self),
        }
    }

    /// Whether a person who names no stage could mean one in this state.
    fn may_mean(self, state: &State) -> bool {
        match self {
            Self::Resume => state.phase.is_stuck(),
            // Only one who names the stage ends its wait.
            Self::Promote | Self::PromoteAll if state.phase == Phase::Waiting => false,
            _ => self.for_state(state).is_ok(),
        }
    }

    /// The annotation's value for the rollout with this state, in the stage that is `named` or else the one meant.
    pub fn encode(self, state: &State, named: Option<&str>, nonce: u128) -> Result<String, String> {
        named.map(|named| state.check_stage(named)).transpose()?;
        let is_for_all = self == Self::Pause || self == Self::Resume && state.is_paused_anywhere();
        let stage = match named {
            None if !is_for_all && !state.stages.is_empty() => Some(self.stage_meant(state)?),
            named => named,
        };
        let own = stage.map_or(state, |stage| state.stage(stage));
        let awaited = own.awaited.as_ref().filter(|_| own.phase == Phase::Waiting);
        if let Some(awaited) = awaited.filter(|_| self == Self::Promote && named.is_some()) {
            if let Some(how) = state.sequence.get(awaited).and_then(|asked| asked.withdrawn) {
                return Err(format!(
                    "{awaited} is {how} in an earlier stage; correct it, or resume or promote it there"
                ));
            }
            return Ok(encode(LET_THROUGH, awaited.name(), nonce, stage));
        }
        Ok(encode(&self.for_state(own)?.to_string(), candidate_word(own), nonce, stage))
    }

    fn stage_meant(self, state: &State) -> Result<&str, String> {
        let meant: Vec<_> = state.by_stage().filter(|(_, stage)| self.may_mean(stage)).map(|(name, _)| name).collect();
        let unfinished = state.by_stage().find(|(_, stage)| stage.phase != Phase::Complete);
        match (&meant[..], unfinished) {
            ([one], _) => Ok(one),
            ([], Some((name, stage))) if stage.phase == Phase::Waiting && self != Self::Resume => {
                Err(format!("the stage {name} waits for those before it; `promote --stage {name}` ends that wait"))
            }
            // It says why there is nothing to do.
            ([], _) => Ok(unfinished.map_or(REST, |(name, _)| name)),
            (several, _) => Err(format!("that could mean the stages {}; choose one with --stage", several.join(", "))),
        }
    }

    /// The same for `undo`, which names the revision to go back to: `wanted`, or else the one before the present.
    pub fn encode_undo(
        state: &State,
        named: Option<&str>,
        wanted: Option<&str>,
        nonce: u128,
    ) -> Result<String, String> {
        named.map(|named| state.check_stage(named)).transpose()?;
        let mut stages = state.by_stage().filter(|(name, _)| named.is_none_or(|named| named == *name));
        let (_, first) = stages
            .find(|(name, _)| state.stage_list.pin(name).is_none())
            .ok_or("a pinned stage goes back when you change its `revision` in the stages")?;
        let has_tried = first.candidate.is_some() && first.phase != Phase::Waiting;
        let revision = match wanted {
            Some(start) => good_revision(state, start)?,
            None if has_tried || first.candidate_phase == Phase::Blocked => {
                first.stable.as_ref().ok_or("there is no last good revision")?
            }
            None => {
                let before = first.stable.as_ref().and_then(|stable| first.history.before(stable));
                before.ok_or("there is no earlier good revision; see `fnsmith rollout history`")?
            }
        };
        Ok(encode(&Self::Undo.to_string(), revision.name(), nonce, named))
    }
}

fn good_revisions(state: &State) -> BTreeSet<&Placement> {
    state.by_stage().flat_map(|(_, stage)| stage.history.entries()).map(|entry| &entry.revision).collect()
}

fn good_revision<'a>(state: &'a State, start: &str) -> Result<&'a Placement, String> {
    let mut matching = good_revisions(state).into_iter().filter(|revision| revision.name().starts_with(start));
    let shown = printable(start);
    match (matching.next(), matching.next()) {
        (Some(revision), None) => Ok(revision),
        (Some(_), Some(_)) => Err(format!("several revisions start with `{shown}`; give more of the name")),
        (None, _) => Err(format!("no good revision starts with `{shown}`; see `fnsmith rollout history`")),
    }
}

impl State {
    /// Says that there is no stage of this name, if so.
    pub fn check_stage(&self, named: &str) -> Result<(), String> {
        let names = self.by_stage().map(|(name, _)| name);
        if names.clone().any(|name| name == named) {
            return Ok(());
        }
        Err(format!("there is no stage `{}`; {}", printable(named), suggestion(named, names)))
    }

    /// Whether it is going back to the revision that the last command named.
    pub fn has_obeyed_undo(&self) -> bool {
        let named = self.command.split(' ').nth(1);
        self.by_stage().any(|(_, stage)| stage.undo.as_ref().is_some_and(|undo| named == Some(undo.to.name())))
    }

    /// Takes up the command annotation, if it is a new one, and gives what it asks of the machines.
    pub fn take_command(&mut self, annotation: &str) -> Option<Order> {
        if annotation == self.command {
            return None;
        }
        self.command = annotation.into();
        let order = Order::parse(annotation)?;
        self.take_order(&order);
        Some(order)
    }

    /// Carries out the part of an order that changes what is wanted.
    pub fn take_order(&mut self, order: &Order) {
        match order.command {
            Some(Command::Undo) => self.undo(order),
            Some(_) => {}
            None => {
                let Some(stage) = order.stage.as_ref().map(|name| self.stage_mut(name)) else { return };
                if stage.awaited.as_ref() == Some(&order.placement) {
                    stage.allowed.clone_from(&stage.awaited);
                }
            }
        }
    }

    /// Without a stage, it is for the first one, and for the later ones that are past the revision.
    fn undo(&mut self, order: &Order) {
        let to = &order.placement;
        if !good_revisions(self).contains(to) {
            return;
        }
        let mut names = self.stage_list.names();
        names.retain(|name| order.covers(name) && self.stage_list.pin(name).is_none());
        for (index, name) in names.iter().enumerate() {
            let is_past = self.stage(name).stable.as_ref().is_some_and(|good| self.sequence.is_newer(good, to));
            let stage = self.stage_mut(name);
            if index == 0 || is_past || stage.undo.is_some() {
                stage.undo = Some(Undo { to: to.clone(), plugins: stage.observed.clone() });
            }
        }
        self.sequence.take_back_after(to);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_holds_once_and_only_for_the_candidate_that_it_was_sent_to() {
        let mut state = State { candidate: Some(Placement::new("abc")), phase: Phase::Blocked, ..State::default() };
        let annotation = Command::PromoteAll.encode(&state, None, 7).unwrap();
        assert_eq!(annotation, "promote-all abc 7");
        let order = state.take_command(&annotation).unwrap();
        let request = order.request_for(REST, &state).unwrap();
        assert_eq!((request.command, request.is_current), (Command::PromoteAll, true));
        assert!(state.take_command(&annotation).is_none());
        assert!(!order.request_for(REST, &State::default()).unwrap().is_current);
    }
}
