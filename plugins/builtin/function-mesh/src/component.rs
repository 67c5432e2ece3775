//! The three kinds that run pods, and how they name and label their objects.

use fnsmith_sdk::Function;

use crate::Strings;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Component {
    #[default]
    Function,
    Source,
    Sink,
}

/// The fields of a spec that some kinds lack, with the kinds that have them.
const OWN_FIELDS: [(&[Component], &[&str]); 5] = [
    (
        &[Component::Function],
        &[
            "funcConfig",
            "maxPendingAsyncRequests",
            "persistentVolumeClaimRetentionPolicy",
            "skipToLatest",
            "volumeClaimTemplates",
            "windowConfig",
        ],
    ),
    (&[Component::Function, Component::Source], &["forwardSourceMessageProperty", "output", "sourceConfig"]),
    (
        &[Component::Function, Component::Sink],
        &[
            "autoAck",
            "cleanupSubscription",
            "deadLetterTopic",
            "input",
            "maxMessageRetry",
            "retainKeyOrdering",
            "retainOrdering",
            "sinkConfig",
            "subscriptionName",
            "subscriptionPosition",
            "timeout",
        ],
    ),
    (&[Component::Source], &["batchSourceConfig", "sourceType"]),
    (&[Component::Sink], &["negativeAckRedeliveryDelayMs", "sinkType"]),
];

impl Component {
    pub(crate) const ALL: [Self; 3] = [Self::Function, Self::Source, Self::Sink];

    pub(crate) fn of(function: &Function) -> Self {
        Self::ALL.into_iter().find(|component| function["kind"] == component.kind()).unwrap_or_default()
    }

    pub(crate) fn kind(self) -> &'static str {
        ["Function", "Source", "Sink"][self as usize]
    }

    /// As it stands in names and labels.
    pub(crate) fn word(self) -> &'static str {
        ["function", "source", "sink"][self as usize]
    }

    pub(crate) fn container(self) -> String {
        format!("pulsar-{}", self.word())
    }

    pub(crate) fn lacks(self, field: &str) -> bool {
        OWN_FIELDS.iter().any(|(owners, fields)| fields.contains(&field) && !owners.contains(&self))
    }
}

pub(crate) fn workload_name(function: &Function) -> String {
    format!("{}-{}", function.name(), Component::of(function).word())
}

/// On every object, and both selectors.
pub(crate) fn labels(function: &Function) -> Strings {
    let component = Component::of(function);
    let mut short =
        vec![("component", component.word()), ("name", function.name()), ("namespace", function.namespace())];
    // Upstream's selectors, which cannot change, have this only for a Function.
    if component == Component::Function {
        short.push(("app", "function-mesh"));
    }
    let own = short
        .into_iter()
        .flat_map(|(key, value)| [key.into(), format!("compute.functionmesh.io/{key}")].map(|key| (key, value.into())));
    own.chain(["name", "instance"].map(|key| (format!("app.kubernetes.io/{key}"), workload_name(function)))).collect()
}
