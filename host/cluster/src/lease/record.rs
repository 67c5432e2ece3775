//! What a Lease object says, and when it may be taken.

use std::time::Duration;

use fnsmith_object::{Object, text};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

/// The key and the value of the label on the operator's own Lease. The chart gives its Deployment the same.
pub const OWN_LABEL: (&str, &str) = ("app.kubernetes.io/name", "fnsmith");

/// A Lease as the server has it. Null stands for one that does not exist yet.
#[derive(Clone, Copy)]
pub struct LeaseRecord<'a>(pub &'a Value);

impl<'a> LeaseRecord<'a> {
    /// Empty if nobody holds it.
    pub fn holder(self) -> &'a str {
        text(&self.0.spec()["holderIdentity"])
    }

    fn seconds(self) -> i64 {
        self.0.spec()["leaseDurationSeconds"].as_i64().unwrap_or(0)
    }

    /// Whether it is held and was renewed in time, by this machine's clock. That is no basis for taking it.
    pub fn is_held(self) -> bool {
        self.is_held_at(Timestamp::now())
    }

    fn is_held_at(self, now: Timestamp) -> bool {
        let Ok(renewed) = text(&self.0.spec()["renewTime"]).parse::<Timestamp>() else { return false };
        !self.holder().is_empty() && renewed.as_second() + self.seconds() >= now.as_second()
    }

    /// The Lease after `holder` has taken or renewed it.
    pub(super) fn claimed_by(self, name: &str, holder: &str, duration: Duration, now: Timestamp) -> Value {
        let now = format!("{now:.6}");
        let old = self.0.spec();
        let is_renewal = self.holder() == holder;
        json!({
            "metadata": {"name": name, "resourceVersion": self.0.resource_version(), "labels": {OWN_LABEL.0: OWN_LABEL.1}},
            "spec": {
                "holderIdentity": holder,
                "leaseDurationSeconds": duration.as_secs().max(1),
                "acquireTime": if is_renewal { text(&old["acquireTime"]) } else { &now },
                "renewTime": now,
                "leaseTransitions": old["leaseTransitions"].as_i64().map_or(0, |count| count + i64::from(!is_renewal)),
            },
        })
    }
}

/// Clocks differ, so another's Lease counts as expired when we have seen no renewal for its duration.
pub(super) struct Renewals {
    version: Option<String>,
    last_seen: Instant,
}

impl Renewals {
    pub(super) fn since(now: Instant) -> Self {
        Self { version: None, last_seen: now }
    }

    /// Notes the Lease's present version, and says whether `holder` may write it.
    pub(super) fn allow_claim(&mut self, record: LeaseRecord<'_>, holder: &str, now: Instant) -> bool {
        let version = record.0.resource_version();
        if version != self.version.as_deref() {
            *self = Self { version: version.map(Into::into), last_seen: now };
        }
        let duration = Duration::from_secs(record.seconds().try_into().unwrap_or(0));
        record.holder().is_empty() || record.holder() == holder || now - self.last_seen >= duration
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn claim(lease: &Value, holder: &str, second: i64) -> Value {
        LeaseRecord(lease).claimed_by("l", holder, Duration::from_secs(15), at(second))
    }

    fn stored(mut lease: Value, version: &str) -> Value {
        lease["metadata"]["resourceVersion"] = version.into();
        lease
    }

    #[test]
    fn a_claim_carries_the_version_that_it_saw_and_counts_a_change_of_holder() {
        let first = stored(claim(&Value::Null, "a", 0), "1");
        let (renewed, taken) = (claim(&first, "a", 5), claim(&first, "b", 5));
        assert_eq!(renewed.resource_version(), Some("1"));
        assert_eq!(renewed["spec"]["acquireTime"], first["spec"]["acquireTime"]);
        assert_eq!(taken["spec"]["acquireTime"], "1970-01-01T00:00:05.000000Z");
        assert_eq!([&first, &renewed, &taken].map(|lease| lease["spec"]["leaseTransitions"].clone()), [0, 0, 1]);
    }

    #[test]
    fn anothers_lease_is_taken_only_after_its_duration_without_a_renewal_whatever_its_clock_says() {
        let start = Instant::now();
        let mut renewals = Renewals::since(start);
        let mut allows = |version: &str, second: u64| {
            let lease = stored(claim(&Value::Null, "other", 0), version);
            renewals.allow_claim(LeaseRecord(&lease), "us", start + Duration::from_secs(second))
        };
        assert!(!allows("1", 100));
        assert!(!allows("1", 114));
        assert!(!allows("2", 116));
        assert!(allows("2", 131));
    }

    #[test]
    fn a_missing_released_or_own_lease_is_claimed_at_once() {
        let now = Instant::now();
        for lease in [Value::Null, claim(&Value::Null, "", 0), claim(&Value::Null, "us", 0)] {
            assert!(Renewals::since(now).allow_claim(LeaseRecord(&lease), "us", now), "{lease}");
        }
    }

    #[test]
    fn a_lease_is_held_until_it_expires_or_is_released() {
        let lease = claim(&Value::Null, "a", 100);
        assert_eq!([115, 116].map(|second| LeaseRecord(&lease).is_held_at(at(second))), [true, false]);
        assert!(!LeaseRecord(&claim(&Value::Null, "", 100)).is_held_at(at(100)));
    }
}
