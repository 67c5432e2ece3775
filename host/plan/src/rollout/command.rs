//! What `fnsmith rollout` asks for. It sets an annotation on the state's ConfigMap, and the state echoes it.

use super::state::{Phase, State};

pub const COMMAND_ANNOTATION: &str = "fnsmith.dev/command";

#[derive(Clone, Copy, Debug, Eq, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    Pause,
    Resume,
    Abort,
    /// Past a block, in waves.
    Promote,
    /// To every Function at once.
    PromoteAll,
}

fn candidate_word(state: &State) -> &str {
    state.candidate.as_deref().unwrap_or("-")
}

impl Command {
    /// What to send to a rollout in this state, or why there is nothing.
    pub fn for_state(self, state: &State) -> Result<Self, &'static str> {
        let is_broken = state.candidate.is_none() && state.phase == Phase::Blocked;
        match (self, state.phase) {
            (Self::Pause | Self::Resume, _) => Ok(self),
            (Self::Abort, _) if !state.in_use.is_empty() => Ok(self),
            _ if is_broken => Err("a plugin does not load, so nothing rolls out; correct or delete its ConfigMap"),
            (_, Phase::Complete) => Err("no rollout is under way"),
            (Self::Abort, _) if state.candidate.is_none() => {
                Err("there is no revision to go back from; `pause` stops a takeover")
            }
            (Self::Promote, Phase::Halted | Phase::Aborted) => Ok(Self::PromoteAll),
            (Self::Promote, Phase::Progressing | Phase::Paused) => {
                Err("the rollout is not blocked; to skip its waves, pass --all")
            }
            _ => Ok(self),
        }
    }

    /// The annotation's value. It names the candidate, so that a late command cannot promote another.
    pub fn encode(self, state: &State, nonce: u128) -> String {
        format!("{self} {} {nonce}", candidate_word(state))
    }

    pub fn decode(annotation: &str) -> Option<Self> {
        annotation.split(' ').next()?.parse().ok()
    }

    /// Whether the annotation was written for the candidate that `state` has now.
    pub fn is_current(annotation: &str, state: &State) -> bool {
        annotation.split(' ').nth(1) == Some(candidate_word(state))
    }
}

#[cfg(test)]
mod tests {
    use super::{Command, State};

    #[test]
    fn a_command_holds_only_for_the_candidate_that_it_was_sent_to() {
        let state = State { candidate: Some("abc".into()), ..State::default() };
        let annotation = Command::PromoteAll.encode(&state, 7);
        assert_eq!(annotation, "promote-all abc 7");
        assert_eq!(Command::decode(&annotation), Some(Command::PromoteAll));
        assert!(Command::is_current(&annotation, &state));
        assert!(!Command::is_current(&annotation, &State::default()));
    }
}
