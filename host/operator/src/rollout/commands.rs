//! Carries out what `fnsmith rollout` asks for.

use fnsmith_object::{Object, printable};
use fnsmith_plan::rollout::{COMMAND_ANNOTATION, Command, Phase, Waves};

use super::controller::Controller;

impl Controller {
    pub(super) fn pending_command(&self) -> Option<String> {
        let config_map = self.context.watches.own_rollout()?.value();
        config_map.annotation(COMMAND_ANNOTATION).filter(|text| *text != self.state.command).map(String::from)
    }

    pub(super) fn obey(&mut self) {
        let Some(text) = self.pending_command() else { return };
        tracing::info!(command = printable(&text), "a rollout command came");
        let is_current = Command::is_current(&text, &self.state);
        let has_candidate = self.candidate().is_some();
        match Command::decode(&text) {
            Some(Command::Pause) => self.state.paused = true,
            Some(Command::Resume) => self.resume(is_current),
            Some(_) if !is_current => {}
            Some(Command::Abort) if has_candidate => {
                let message = "every Function is on the last good revision; correct or revert the plugin, or run `fnsmith rollout resume`";
                self.withdraw(Phase::Aborted, message.into());
            }
            Some(Command::Abort) => self.outbox.reset = true,
            Some(Command::Promote) if has_candidate => {
                self.state.promoted = true;
                self.state.paused = false;
            }
            Some(Command::PromoteAll) => {
                self.state.paused = false;
                if has_candidate { self.commit() } else { self.take_over_all() }
            }
            Some(Command::Promote) | None => {}
        }
        self.state.command = text;
    }

    fn resume(&mut self, is_current: bool) {
        self.state.paused = false;
        match self.state.candidate_phase {
            Phase::Halted | Phase::Aborted if is_current => self.begin(self.state.candidate.clone(), Phase::Preflight),
            // A halted takeover goes on without the Functions that held it up.
            Phase::Complete if !self.state.stuck.is_empty() => self.state.takeover.in_flight.clear(),
            _ => {}
        }
    }

    fn take_over_all(&mut self) {
        let waiters = self.context.takeovers.gate().waiters();
        for waiter in waiters {
            self.context.takeovers.start(&waiter.function);
        }
        self.state.takeover = Waves::default();
    }
}
