//! Why something happened, as conditions and events say it.

/// The one word that names a cause. A variant's name is that word, so users' alerts depend on it.
#[derive(Clone, Debug, Eq, Hash, PartialEq, strum::Display, strum::EnumString)]
pub enum Reason {
    // Rendering.
    InvalidFunction,
    LookupDenied,
    OutputRefused,
    PluginFailed,
    PluginInvalid,
    PluginWarning,
    PolicyDenied,
    PolicyFailed,
    RenderCycle,
    Suspended,

    // What stands in a child's way.
    ChildTerminating,
    KindMissing,
    OtherOperator,
    ResourceExists,

    // What an add-on reports on a child.
    ChildNotReady,

    // What the API server answers.
    AdmissionWarning,
    Forbidden,
    ImmutableField,
    NamespaceTerminating,
    QuotaExceeded,
    Rejected,
    Retrying,
    StatusNotWritten,

    // What became of the children.
    Corrected,
    CorrectionPending,
    DriftDetected,
    DriftRepaired,
    Pruned,
    RivalController,
    TakeoverPending,
    TookOver,
    Unscaled,

    // How a workload stands.
    Idle,
    PodsUnavailable,
    ProgressDeadlineExceeded,
    Progressing,

    // How a Function's parts stand.
    PartNotReady,
    PartStalled,

    // Why its pods fail.
    ContainerConfigInvalid,
    ContainerCrashed,
    ContainerNotStarted,
    ImagePullFailed,
    MountFailed,
    OutOfMemory,
    PodFailed,
    PodsNotCreated,
    ProbeFailed,
    Unschedulable,

    // Rollouts.
    CanaryFailed,
    NotHealthy,
    PluginSlow,
    PodDeleted,
    RolloutAborted,
    RolloutBlocked,
    RolloutComplete,
    RolloutDenies,
    RolloutHalted,
    RolloutPaused,
    RolloutPending,
    RolloutPrunes,
    RolloutStarted,
    RolloutUnproven,
    RolloutUnreadable,
    ServiceUnreachable,
    StagesInvalid,
    WorkloadLost,

    /// A plugin's own word, such as `SecretMissing`.
    #[strum(default)]
    Other(String),
}

impl Reason {
    /// Whether the nodes or a quota have no place for more pods, which says nothing against those that run.
    pub fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::Unschedulable | Self::PodsNotCreated)
    }

    /// Whether it names why pods fail, and not only that they are missing.
    pub fn is_pod_fault(&self) -> bool {
        matches!(
            self,
            Self::ContainerConfigInvalid
                | Self::ContainerCrashed
                | Self::ContainerNotStarted
                | Self::ImagePullFailed
                | Self::MountFailed
                | Self::OutOfMemory
                | Self::PodFailed
                | Self::PodsNotCreated
                | Self::ProbeFailed
                | Self::Unschedulable
        )
    }
}

/// A reason, and a message for people.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Cause {
    pub reason: Reason,
    pub message: String,
}

impl Cause {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

impl From<&Cause> for fnsmith_sdk::Cause {
    fn from(cause: &Cause) -> Self {
        Self::new(&cause.reason.to_string(), &cause.message)
    }
}

#[cfg(test)]
mod tests {
    use super::Reason;

    #[test]
    fn a_reason_is_written_as_it_was_read() {
        assert_eq!(Reason::from("QuotaExceeded"), Reason::QuotaExceeded);
        for word in ["QuotaExceeded", "SecretMissing", "Other"] {
            assert_eq!(Reason::from(word).to_string(), word);
        }
    }
}
