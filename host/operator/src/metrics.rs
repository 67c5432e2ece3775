//! Prometheus metrics. No label holds a Function's name or an error's text.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use fnsmith_pipeline::{CallObserver, Verdict};
use fnsmith_plan::rollout::{Phase, State};
use parking_lot::Mutex;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::VariantArray;

use crate::memory::Breach;

/// Plugins past this number are counted together.
const MAX_PLUGIN_LABELS: usize = 100;
/// The same for rules.
const MAX_RULE_LABELS: usize = 500;

type By<M> = Family<[(&'static str, &'static str); 1], M>;
type ByPlugin<M, C = fn() -> M> = Family<[(&'static str, String); 1], M, C>;

pub struct Metrics {
    registry: Registry,
    pub(crate) reconciles: By<Counter>,
    pub(crate) reconcile_seconds: Histogram,
    pub(crate) queue_depth: Gauge,
    pub(crate) writes: By<Counter>,
    pub(crate) drift_repairs: Counter,
    pub(crate) functions: By<Gauge>,
    pub(crate) functions_unavailable: Gauge,
    pub(crate) leader: Gauge,
    pub(crate) invalid_plugins: Gauge,
    policy_functions: Family<[(&'static str, String); 3], Gauge>,
    rollout_phase: By<Gauge>,
    rollout_functions: By<Gauge>,
    plugin_calls: ByPlugin<Counter>,
    plugin_failures: ByPlugin<Counter>,
    plugin_seconds: ByPlugin<Histogram>,
    plugin_labels: Mutex<HashSet<String>>,
}

fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0001, 4.0, 9))
}

impl Metrics {
    pub fn new() -> Arc<Self> {
        let mut registry = Registry::with_prefix("fnsmith");
        macro_rules! add {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        Arc::new(Self {
            reconciles: add!("reconciles", "Reconciles, by result", By::<Counter>::default()),
            reconcile_seconds: add!("reconcile_duration_seconds", "Time of one reconcile", seconds()),
            queue_depth: add!("queue_depth", "Functions that wait for a worker", Gauge::default()),
            writes: add!("api_writes", "Write requests other than the Lease's, by operation", By::<Counter>::default()),
            drift_repairs: add!("drift_repairs", "Children that were repaired or made again", Counter::default()),
            functions: add!("functions", "Functions by state, on the leader", By::<Gauge>::default()),
            functions_unavailable: add!(
                "functions_unavailable",
                "Functions that want pods and have none available, on the leader",
                Gauge::default()
            ),
            leader: add!("leader", "1 while this replica holds the Lease", Gauge::default()),
            invalid_plugins: add!("plugins_invalid", "Plugin ConfigMaps that do not load", Gauge::default()),
            policy_functions: add!(
                "policy_functions",
                "Functions that break a rule, by what follows, on the leader",
                Family::<_, Gauge>::default()
            ),
            rollout_phase: add!("rollout_phase", "1 for the rollout's phase, on the leader", By::<Gauge>::default()),
            rollout_functions: add!(
                "rollout_functions",
                "Functions in the rollout's waves, by state",
                By::<Gauge>::default()
            ),
            plugin_calls: add!("plugin_calls", "Calls, by plugin", ByPlugin::<Counter>::default()),
            plugin_failures: add!(
                "plugin_failures",
                "Calls that crashed or met a limit, by plugin",
                ByPlugin::<Counter>::default()
            ),
            plugin_seconds: add!(
                "plugin_duration_seconds",
                "Time of one call, by plugin",
                ByPlugin::<Histogram>::new_with_constructor(seconds)
            ),
            plugin_labels: Mutex::default(),
            registry,
        })
    }

    pub fn call_observer(self: &Arc<Self>) -> CallObserver {
        let metrics = self.clone();
        Box::new(move |plugin, time, failed| {
            let mut known = metrics.plugin_labels.lock();
            if known.len() < MAX_PLUGIN_LABELS && !known.contains(plugin) {
                known.insert(plugin.into());
            }
            let label = [("plugin", if known.contains(plugin) { plugin } else { "(other)" }.to_owned())];
            metrics.plugin_calls.get_or_create(&label).inc();
            metrics.plugin_failures.get_or_create(&label).inc_by(failed.into());
            metrics.plugin_seconds.get_or_create(&label).observe(time.as_secs_f64());
        })
    }

    /// Drops the series of the plugins that are in no revision any more.
    pub(crate) fn retain_plugins(&self, exists: impl Fn(&str) -> bool) {
        for gone in self.plugin_labels.lock().extract_if(|plugin| !exists(plugin)) {
            let label = [("plugin", gone)];
            self.plugin_calls.remove(&label);
            self.plugin_failures.remove(&label);
            self.plugin_seconds.remove(&label);
        }
    }

    /// Each of `rules` is a plugin and one of its rules, and is shown even if nothing breaks it.
    pub(crate) fn show_rules<'a>(
        &self,
        rules: impl Iterator<Item = (&'a str, &'a str)>,
        counts: &'a HashMap<Breach, usize>,
    ) {
        let broken = counts.keys().map(|breach| (&*breach.plugin, &*breach.rule));
        let all: BTreeSet<_> = rules.chain(broken).collect();
        let shown: BTreeSet<_> = all.into_iter().take(MAX_RULE_LABELS).collect();
        let gauge = |(plugin, rule): (&str, &str), verdict: Verdict| {
            let labels = [("plugin", plugin), ("rule", rule), ("result", verdict.into())];
            self.policy_functions.get_or_create_owned(&labels.map(|(name, value)| (name, value.to_owned())))
        };
        self.policy_functions.clear();
        for &rule in &shown {
            Verdict::VARIANTS.iter().for_each(|&verdict| drop(gauge(rule, verdict)));
        }
        for (Breach { plugin, rule, verdict }, count) in counts {
            let rule = shown.get(&(&**plugin, &**rule)).copied().unwrap_or(("(other)", "(other)"));
            gauge(rule, *verdict).inc_by(*count as i64);
        }
    }

    /// `None` on a standby.
    pub(crate) fn show_rollout(&self, state: Option<&State>) {
        for &phase in Phase::VARIANTS {
            self.rollout_phase
                .get_or_create(&[("phase", phase.into())])
                .set(state.is_some_and(|state| state.overall_phase() == phase).into());
        }
        let of_lookups = || state.into_iter().flat_map(|state| &state.lookups).map(|lookup| &lookup.state);
        let stages = || state.into_iter().chain(of_lookups()).flat_map(State::by_stage);
        let waves = || stages().flat_map(|(_, stage)| [&stage.waves, &stage.takeover]);
        let counts: [(_, usize); 3] = [
            ("healthy", waves().map(|waves| waves.healthy).sum()),
            ("in_flight", waves().map(|waves| waves.flying()).sum()),
            ("waiting", waves().map(|waves| waves.waiting).sum()),
        ];
        for (label, count) in counts {
            self.rollout_functions.get_or_create(&[("state", label)]).set(count as i64);
        }
    }

    pub(crate) fn encode(&self) -> String {
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
