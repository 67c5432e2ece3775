//! The operator's decisions about a Function, and the rollout machine, made from values alone.
//!
//! This crate has no client, no async and no clock: its callers gather the facts, pass the time in, and
//! carry out what comes back. So each decision can be tested without a cluster.
//!
//! ```text
//! rendered and live children -> Plan -> History::decide -> Writes, or an Outcome -> Report
//!                                 `--> with the answers of dry runs -> Impact
//! live workloads and their pods -> health::judge -> Report
//! ```

mod absorb;
mod accepted;
mod addresses;
mod adoption;
mod backoff;
mod change;
mod claim;
mod drift;
mod failing;
mod fields;
mod handover;
pub mod health;
mod history;
mod impact;
mod instance;
mod item_finder;
mod leftover;
mod likeness;
mod marks;
mod missing;
mod motive;
mod outcome;
mod owner_annotations;
mod ownership;
mod parts;
mod place;
mod plan;
mod pruning;
mod published;
mod refusal;
pub mod reload;
mod repair;
mod report;
mod restore;
mod rivalry;
pub mod rollout;
#[cfg(test)]
mod samples;
mod schedule;
pub mod server;
mod services;
mod swaps;
mod unscaling;
pub mod untouched;
mod update_quirks;

pub use absorb::without_our_fields;
pub use accepted::{ACCEPTED_LABEL, Accepted, Note};
pub use adoption::Adoption;
pub use backoff::{Backoff, Failure};
pub use change::{Action, Change};
pub use claim::{Claim, editors};
pub use failing::child_failure;
pub use fields::{Setters, setters};
pub use handover::{Handover, differs_only_in_status};
pub use history::{Decision, Facts, History, Writes};
pub use impact::{Impact, PodEffect, Preview};
pub use instance::{Instance, short_digest};
pub use likeness::Likeness;
pub use marks::{FIELD_MANAGER, FUNCTION_ANNOTATION, OPERATOR_ANNOTATION};
pub use missing::MissingObject;
pub use motive::{Motive, Motives};
pub use outcome::{Obstacle, Outcome};
pub use owner_annotations::{DriftMode, STAGING_ANNOTATION, remove_overrides, suspension};
pub use ownership::{function_uid, other_operator};
pub use parts::PartTrouble;
pub use plan::{Child, Plan, PruneHolds, Step};
pub use published::{PUBLISHED_KEY, PluginLimits, PluginRules, Published};
pub use refusal::{blames_whole_spec, refusal};
pub use report::{Announced, Event, FunctionState, Level, Report};
pub use schedule::{Priority, Schedule};
pub use services::newly_unreachable;
pub use swaps::{Holdings, swapped};
