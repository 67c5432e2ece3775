//! How fast a rollout may go.

use std::{fmt, str::FromStr, time::Duration};

use fnsmith_object::{Workload, items};
use serde_json::Value;

/// More restarts at once than this would strain any cluster.
const LARGEST_BUDGET: usize = 1000;
/// Without a readiness probe, ready only means started, so the soak is this many times as long.
const UNPROBED_FACTOR: u32 = 5;
/// No owner's probe holds the fleet up for longer than this.
const SLOWEST_PROBE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub budget: Budget,
    /// How long a moved Function may go without one more new, available pod.
    pub deadline: Duration,
    /// How long it must then stay healthy, at the least.
    pub soak: Duration,
}

/// How many Functions may be updated and not yet healthy.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Budget {
    Percent(usize),
    Count(usize),
}

impl Budget {
    pub(super) fn of(self, total: usize) -> usize {
        let count = match self {
            Self::Percent(percent) => total * percent / 100,
            Self::Count(count) => count,
        };
        count.clamp(1, LARGEST_BUDGET)
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let budget = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|percent| (1..=100).contains(percent)).map(Self::Percent),
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        budget.ok_or("write a share such as `10%`, or a count such as `3`")
    }
}

/// What a Function's probes ask of its soak.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Probes {
    /// How long the slowest liveness or readiness probe needs to fail.
    pub(super) slowest: Duration,
    /// Some workload has neither a readiness nor a startup probe.
    pub(super) lack_readiness: bool,
}

impl Probes {
    pub(super) fn of(workloads: &[Workload<'_>]) -> Self {
        let mut probes = Self::default();
        for workload in workloads {
            let spec = workload.pod_spec();
            let containers = || items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
            let running =
                containers().flat_map(|container| [&container["livenessProbe"], &container["readinessProbe"]]);
            probes.slowest = running.map(time_to_fail).fold(probes.slowest, Duration::max);
            let shows_readiness = |one: &Value| one["readinessProbe"].is_object() || one["startupProbe"].is_object();
            probes.lack_readiness |= !containers().any(shows_readiness);
        }
        probes
    }
}

/// The API server has filled in the probe's defaults. Zero if there is no probe.
fn time_to_fail(probe: &Value) -> Duration {
    let number = |key: &str| probe[key].as_u64().unwrap_or(0);
    let tries = number("periodSeconds").saturating_mul(number("failureThreshold"));
    let waits = number("initialDelaySeconds").saturating_add(number("timeoutSeconds"));
    Duration::from_secs(tries.saturating_add(waits)).min(SLOWEST_PROBE)
}

/// How long one Function must stay healthy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Soak {
    pub(super) least: Duration,
    pub(super) probes: Probes,
}

impl Soak {
    pub(super) fn length(self) -> Duration {
        let factor = if self.probes.lack_readiness { UNPROBED_FACTOR } else { 1 };
        self.least.max(self.probes.slowest) * factor
    }
}

/// Its length, and what decided that.
impl fmt::Display for Soak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let basis =
            if self.probes.slowest > self.least { "what its slowest probe needs to fail" } else { "--rollout-soak" };
        write!(f, "{:?}, which is ", self.length())?;
        if self.probes.lack_readiness {
            return write!(f, "{UNPROBED_FACTOR} times {basis}, since it has no readiness or startup probe");
        }
        f.write_str(basis)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_soak_outlasts_the_slowest_probe_and_is_longer_without_readiness() {
        let probe = |delay: u64, period: u64| json!({"initialDelaySeconds": delay, "periodSeconds": period, "failureThreshold": 3, "timeoutSeconds": 1});
        for (container, expected) in [
            (json!({"readinessProbe": probe(2, 2)}), "30s, which is --rollout-soak"),
            (json!({"startupProbe": probe(0, 60)}), "30s, which is --rollout-soak"),
            (json!({"readinessProbe": probe(2, 2), "livenessProbe": probe(3, 30)}), "94s, which is what its slowest"),
            (json!({"readinessProbe": probe(u64::MAX, u64::MAX)}), "1800s, which is what its slowest"),
            (json!({}), "150s, which is 5 times --rollout-soak, since it has no readiness"),
            (json!({"livenessProbe": probe(3, 30)}), "470s, which is 5 times what its slowest"),
        ] {
            let object = json!({"kind": "Deployment", "spec": {"template": {"spec": {"containers": [container]}}}});
            let soak = Soak { least: Duration::from_secs(30), probes: Probes::of(&[Workload::of(&object).unwrap()]) };
            assert!(soak.to_string().starts_with(expected), "{soak}");
        }
    }

    #[test]
    fn a_budget_is_one_to_a_thousand() {
        let budget = |text: &str, total| text.parse::<Budget>().map(|budget| budget.of(total)).ok();
        assert_eq!([budget("10%", 5), budget("10%", 29), budget("50%", 9000)], [Some(1), Some(2), Some(1000)]);
        assert_eq!([budget("3", 1), budget("0", 1), budget("101%", 1)], [Some(3), None, None]);
    }
}
