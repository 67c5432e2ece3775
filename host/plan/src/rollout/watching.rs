//! Whose pods a decision hangs on. The machine and its questions must agree on that.

use super::{fleet::Fleet, groups::Group, member::Member, pace::Pace, placement::Key};
use crate::health::times::between;

/// How many Functions have their pods read for the proof, and how many for the first failure.
const PROVERS_WATCHED: usize = 10;

/// The Functions that may prove an unproven placement.
pub(super) fn provers(fleet: &Fleet) -> impl Iterator<Item = (&Key, &Member)> {
    let sound = fleet.members(&[Group::Landed]).filter(|(_, member)| member.pods.failures() == 0);
    sound.take(PROVERS_WATCHED)
}

/// The Functions that had no pod, and are watched for one that fails.
pub(super) fn starters(fleet: &Fleet) -> impl Iterator<Item = (&Key, &Member)> {
    fleet.members(&[Group::Starting]).take(PROVERS_WATCHED)
}

/// A witness that has failed once must outlast this many soaks, so that a second failure has time to show.
const SOAKS_AFTER_FAILURE: u32 = 2;

/// Whether a witness that has failed may be about to fail again.
pub(super) fn is_recovering(member: &Member, pace: Pace) -> bool {
    let pods = &member.pods;
    let steady = pods.steady_since().zip(pods.read_at).map(|(since, read_at)| between(since, read_at));
    let is_fresh = steady.is_some_and(|steady| steady < member.soak(pace).length() * SOAKS_AFTER_FAILURE);
    pods.is_outdated || pods.stuck_since.is_some() || is_fresh
}

/// Whether a witness lacked a pod before its soak was over, and none of its present pods is known to have soaked.
/// One whose pods find no node is no evidence.
pub(super) fn is_soaking_afresh(member: &Member, pace: Pace) -> bool {
    let Some(flight) = &member.flight else { return false };
    let Some((gap, landed_at)) = flight.first_gap.zip(flight.landed_at()) else { return false };
    let is_unripe = match member.ripe_at(pace) {
        Some(ripe_at) => member.pods.read_at < Some(ripe_at),
        None => member.pods.stuck_since.is_some(),
    };
    is_unripe && gap < landed_at + member.soak(pace).length()
}
