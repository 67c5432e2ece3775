//! Why a new leader cannot start.

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::Placement;

/// Why the leader cannot start yet. Until it can, nothing is written.
#[derive(Debug, thiserror::Error)]
pub(super) enum NotYet {
    #[error("the saved rollout cannot be read, or not compared with the Functions' children: {0}")]
    Api(#[from] ApiError),
    #[error("{0}")]
    Unreadable(String),
    #[error("the saved revision {0} has not loaded, and is tried again: {1}")]
    Unloaded(Placement, String),
    #[error("it waits for {0}")]
    Blind(String),
}

impl NotYet {
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Api(error) => error.is_passing(),
            Self::Blind(_) => true,
            // A load has had its retries.
            Self::Unreadable(_) | Self::Unloaded(..) => false,
        }
    }
}
