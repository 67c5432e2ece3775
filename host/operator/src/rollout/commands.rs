//! What `fnsmith rollout` asks for. It sets an annotation on the state's ConfigMap, and the state echoes it.

use super::{Controller, Phase, State};

pub const COMMAND_ANNOTATION: &str = "fnsmith.dev/command";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Command {
    Pause,
    Resume,
    Abort,
    /// Past a block, in waves.
    Promote,
    /// To every Function at once.
    PromoteAll,
}

impl Command {
    const NAMES: [(Self, &str); 5] = [
        (Self::Pause, "pause"),
        (Self::Resume, "resume"),
        (Self::Abort, "abort"),
        (Self::Promote, "promote"),
        (Self::PromoteAll, "promote-all"),
    ];

    /// The annotation's value. It names the candidate, so that a late command cannot promote another.
    pub fn encode(self, state: &State, nonce: u128) -> String {
        format!("{} {} {nonce}", Self::NAMES[self as usize].1, state.candidate.as_deref().unwrap_or("-"))
    }
}

impl Controller {
    pub(super) fn pending_command(&self) -> Option<String> {
        let config = &self.operator.config;
        let object = self.operator.rollouts().get(&config.namespace, &config.rollout_name())?.value();
        object["metadata"]["annotations"][COMMAND_ANNOTATION]
            .as_str()
            .filter(|text| *text != self.state.command)
            .map(String::from)
    }

    pub(super) fn obey(&mut self) {
        let Some(text) = self.pending_command() else { return };
        let mut words = text.split(' ');
        let command = words.next().and_then(|word| Command::NAMES.into_iter().find(|(_, name)| *name == word));
        let is_current = words.next() == Some(self.state.candidate.as_deref().unwrap_or("-"));
        let (has_candidate, phase) = (self.candidate().is_some(), self.state.candidate_phase);
        tracing::info!(command = fnsmith_pipeline::printable(&text), "a rollout command came");
        match command.map(|(command, _)| command) {
            Some(Command::Pause) => self.state.paused = true,
            Some(Command::Resume) => {
                self.state.paused = false;
                if is_current && matches!(phase, Phase::Halted | Phase::Aborted) {
                    self.begin(self.state.candidate.clone(), Phase::Preflight);
                } else if phase == Phase::Complete && !self.state.stuck.is_empty() {
                    self.state.takeover.in_flight.clear();
                }
            }
            Some(_) if !is_current => {}
            Some(Command::Abort) if has_candidate => {
                let message = "every Function is on the last good revision; correct or revert the plugin, or run `fnsmith rollout resume`";
                self.withdraw(Phase::Aborted, message.into());
            }
            Some(Command::Abort) => self.outbox.reset = true,
            Some(Command::Promote) if has_candidate => (self.state.promoted, self.state.paused) = (true, false),
            Some(Command::PromoteAll) if has_candidate => {
                self.state.paused = false;
                self.commit();
            }
            Some(Command::PromoteAll) => {
                self.operator
                    .takeovers
                    .waiting()
                    .iter()
                    .for_each(|(function, _)| self.operator.start_takeover(function));
                (self.state.takeover, self.state.paused) = Default::default();
            }
            _ => {}
        }
        self.state.command = text;
    }
}
