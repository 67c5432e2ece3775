//! What a step is told.

use jiff::Timestamp;

use super::{fleet::Fleet, pace::Pace, placement::Placement, report::Phase};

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
    /// Back to a revision of the history.
    Undo,
}

/// The placement that every Function should have.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub placement: Placement,
    /// It needs no new proof, so it goes on in waves if no Function can be its canary.
    pub is_trusted: bool,
    /// It is a way back that a person has chosen.
    pub is_retreat: bool,
    /// It is no correction, so what was withdrawn stays so.
    pub keeps_halts: bool,
    /// How another stage has withdrawn it, if one has.
    pub withdrawn_elsewhere: Option<Phase>,
    /// What the stage must wait for before it changes a child. It reads on from "waits for".
    pub waits_for: Option<String>,
}

impl Wanted {
    pub fn new(placement: Placement) -> Self {
        Self {
            placement,
            is_trusted: false,
            is_retreat: false,
            keeps_halts: false,
            withdrawn_elsewhere: None,
            waits_for: None,
        }
    }
}

/// What a person has asked for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub command: Command,
    /// It was meant for the present candidate. If not, it can only begin or end a pause.
    pub is_current: bool,
}

/// What the placements are versions of.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Subject {
    Plugins,
    /// An object that plugins look up.
    Lookup,
}

impl Subject {
    /// What people call a placement.
    pub(super) fn placement(self) -> &'static str {
        if self == Self::Plugins { "revision" } else { "version" }
    }

    /// What they edit to get another.
    pub(super) fn source(self) -> &'static str {
        if self == Self::Plugins { "plugin" } else { "object" }
    }
}

pub struct Facts<'a> {
    pub subject: Subject,
    /// `None` if it does not load.
    pub wanted: Option<Wanted>,
    pub request: Option<Request>,
    /// `None` at rest.
    pub fleet: Option<&'a Fleet>,
    /// What the fleet's facts lack, if they cannot be trusted. It reads on from "waits for".
    pub blindness: Option<&'a str>,
    /// When blindness last ended. No deadline counts the time before.
    pub sighted_since: Timestamp,
    /// `None` turns staging off.
    pub pace: Option<Pace>,
    /// Why no Function may move forward, besides a pause. It reads on from "waits for".
    pub hold: Option<&'a str>,
    /// No other stage reads the object, so a change that reaches one Function is like an edit of that Function.
    pub is_alone: bool,
    /// With no way back, a halt ends when the Function that caused it has soaked after all.
    pub may_recover: bool,
    pub may_delete_pods: bool,
}

impl Facts<'_> {
    /// Those of a machine that is told nothing in particular.
    pub fn new(subject: Subject, pace: Option<Pace>) -> Self {
        Self {
            subject,
            wanted: None,
            request: None,
            fleet: None,
            blindness: None,
            sighted_since: Timestamp::UNIX_EPOCH,
            pace,
            hold: None,
            is_alone: false,
            may_recover: false,
            may_delete_pods: true,
        }
    }
}
