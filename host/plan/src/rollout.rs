//! The rollout machine, which moves Functions from one placement to another and does not know why.
//!
//! ```text
//! caches, verdicts, pods -> Fleet --.
//! what is wanted, requests ---------+--> step -> the next Rollout -> State, which is saved
//! Rollout --------------------------'       `--> Effects, carried out after the save
//! ```
//!
//! The operator runs one machine for takeovers. In each stage it runs one for revisions, and one for each object that
//! several Functions look up. [`State::wanted_by_stage`] says what each of those is to bring about. A simulator drives
//! the same [`step`], and checks after each that these rules hold:
//!
//! 1. A placement becomes the last good one only after a Function that it changed has run healthy on it for the
//!    soak, or when it changes no child.
//! 2. Until then it is on at most one serving Function; afterwards on at most the budget that are not yet healthy.
//!    The way back keeps the budget too, except for Functions that are failing.
//! 3. With caches not in sync, or saved state that cannot be read, nothing moves.
//! 4. A halted placement never spreads unless a person says so.
//! 5. What a placement drops is pruned only when that is safe. [`Plan::prunes`](crate::Plan::prunes) decides that.
//! 6. A good placement reaches every Function in the end, whatever single owners and ordinary life do to pods.
//! 7. No stage has a placement that the stages before it did not prove, unless it is pinned or a person said so.

mod command;
mod counts;
mod effect;
mod facts;
mod fleet;
mod flight;
mod gate;
mod groups;
mod history;
mod lookups;
mod machine;
mod member;
mod pace;
mod placement;
mod pod_log;
mod pod_record;
mod questions;
mod report;
mod saved;
mod saved_machine;
mod sequence;
mod sighting;
#[cfg(test)]
mod simulator;
mod staged;
mod stages;
mod state;
mod tenures;
mod verdict;
mod watching;

pub use command::{COMMAND_ANNOTATION, Order};
pub use counts::Waves;
pub use effect::{Effect, Proof};
pub use facts::{Command, Facts, Request, Subject, Wanted};
pub use fleet::Fleet;
pub use flight::Delivery;
pub use gate::Gate;
pub use history::{GoodRevision, History};
pub use lookups::{LOOKUP_KEY, LOOKUP_LABEL};
pub use machine::{Step, step};
pub use pace::{Budget, Pace};
pub(crate) use placement::Edit;
pub use placement::{Key, Mark, Placement, Role};
pub use pod_record::{ListedPod, PodName, PodOwner, PodReading};
pub use questions::{to_ask_again, to_check, to_read};
pub use report::{MAX_LISTED, Note, Phase};
pub use saved::{
    Asking, BLOB_LABEL, FORMAT, LookupRollout, Origins, STATE_KEY, STATE_LABEL, STATE_SELECTOR, Sibling, State,
    TAKEN_OVER, Undo, fingerprint,
};
pub use sighting::{Sighting, showing_health};
pub use staged::{StageFacts, StageStep};
pub use stages::{REST, STAGES_CONFIG_MAP, StageName, Stages};
pub use state::{Aim, Rollout};
pub use verdict::{Verdict, shared};
