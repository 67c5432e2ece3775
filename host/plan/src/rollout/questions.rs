//! What must be found out before the next step. Every answer costs requests, so each is asked for sparingly.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;

use super::{
    fleet::Fleet,
    groups::Group,
    member::Member,
    pace::Pace,
    placement::Key,
    state::{Activity, Halt, Rollout},
    watching::{is_recovering, is_soaking_afresh, provers, starters},
};
use crate::health::times::between;

/// How often the Functions that block a placement, or have no clear verdict, are tried again.
const RECHECK: Duration = Duration::from_secs(15);
/// Between two readings of the pods that a decision hangs on.
const CLOSE_WATCH: Duration = Duration::from_secs(1);
/// Most pods start within this, and so need no reading.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The Functions that need a [verdict](Fleet::checked), at most `limit`.
pub fn to_check(rollout: &Rollout, fleet: &Fleet, limit: usize, now: Timestamp) -> Vec<Key> {
    let doubtful: &[Group] = if matches!(rollout.activity, Activity::Blocked(_) | Activity::Joining) {
        &[Group::Breaking, Group::Unknown]
    } else {
        &[Group::Unknown]
    };
    let is_due = |(function, member): &(&Key, &Member)| {
        between(member.checked_at, now) >= RECHECK && !fleet.is_in(function, Group::Unanswered)
    };
    let due = fleet.members(doubtful).filter(is_due);
    fleet.members(&[Group::Unchecked]).chain(due).take(limit).map(|(function, _)| function.clone()).collect()
}

/// The Functions that the server has given no answer for. Their requests may hang, so no step waits for them.
pub fn to_ask_again(fleet: &Fleet) -> impl Iterator<Item = &Key> {
    fleet.members(&[Group::Unanswered]).map(|(function, _)| function)
}

/// The Functions whose pods must be [read](Fleet::read).
pub fn to_read(rollout: &Rollout, fleet: &Fleet, pace: Pace, now: Timestamp) -> BTreeSet<Key> {
    let mut wanted = BTreeSet::new();
    let mut want = |(function, member): (&Key, &Member), is_due: bool| {
        if is_due && !member.is_awaited() {
            wanted.insert(function.clone());
        }
    };
    // After preflight, many are read with one list.
    let is_checked = fleet.count(&[Group::Unchecked]) == 0;
    for unread in fleet.members(if is_checked { &[Group::Unread] } else { &[] }) {
        want(unread, true);
    }
    for lacking in fleet.members(&[Group::Flying, Group::Ailing]).chain(starters(fleet)) {
        want(lacking, is_due_while_lacking(lacking.1, pace, now));
    }
    for fresh in fleet.ripening(now) {
        // The last reading may have come before its pods were ready.
        let is_due = fresh.1.ripe_at(pace).is_none_or(|ripe_at| ripe_at <= now);
        want(fresh, is_due && is_older_than(fresh.1, CLOSE_WATCH, now));
    }
    for failed in fleet.members(&[Group::Failed]) {
        want(failed, is_recovering(failed.1, pace) && is_older_than(failed.1, SHORTEST_PAUSE, now));
    }
    match &rollout.activity {
        Activity::Canary(_, function) | Activity::Withdrawn(_, Halt { culprit: Some(function), .. }) => {
            let is_watched = |member: &&Member| fleet.aim().trial_began.is_some() && member.is_on(&fleet.aim().goal);
            if let Some(member) = fleet.member(function).filter(is_watched) {
                let pause = if rollout.is_retreating() { SHORTEST_PAUSE } else { CLOSE_WATCH };
                want((function, member), is_older_than(member, pause, now));
            }
        }
        Activity::Unproven(_) => {
            for prover in provers(fleet) {
                want(prover, is_older_than(prover.1, CLOSE_WATCH, now));
            }
        }
        // A pod keeps its count of restarts, so one reading at the end shows what no workload's status did.
        Activity::Soaking(_) if now >= fleet.soak_ends => {
            for witness in fleet.members(&[Group::Witness]) {
                want(witness, witness.1.pods.read_at.is_none_or(|time| time < fleet.soak_ends));
                want(witness, is_soaking_afresh(witness.1, pace) && is_older_than(witness.1, SHORTEST_PAUSE, now));
            }
        }
        _ => {}
    }
    wanted
}

fn is_older_than(member: &Member, pause: Duration, now: Timestamp) -> bool {
    member.pods.read_at.is_none_or(|read_at| between(read_at, now) >= pause)
}

/// The pauses grow while nothing changes, and one reading falls just after the deadline.
fn is_due_while_lacking(member: &Member, pace: Pace, now: Timestamp) -> bool {
    let Some(flight) = &member.flight else { return false };
    let last_look = member.pods.read_at.unwrap_or(flight.since).max(flight.waiting_since);
    let [waited, had_waited] = [now, last_look].map(|time| between(flight.waiting_since, time));
    let has_passed_deadline = waited > pace.deadline && had_waited <= pace.deadline;
    let pause = (waited / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    member.pods.is_outdated || has_passed_deadline || between(last_look, now) >= pause
}
