//! The key for Secrets' revisions, which the leader reads or makes when a Secret is first looked up.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_cluster::{ApiError, RevisionKey};
use parking_lot::Mutex;
use serde_json::Value;

use crate::writer::{Operation, Writer};

/// How soon a key that was refused is asked for again.
const RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) enum KeyState {
    Unread,
    Known(Arc<RevisionKey>),
    /// Secrets then have no revision, which matters only to `reload`.
    Refused {
        why: String,
        at: Instant,
    },
}

pub(crate) struct KeyKeeper {
    writer: Writer,
    namespace: String,
    state: Mutex<KeyState>,
    /// So that many workers make one request.
    turn: tokio::sync::Mutex<()>,
}

impl KeyKeeper {
    pub(crate) fn new(writer: Writer, namespace: &str) -> Self {
        Self { writer, namespace: namespace.into(), state: KeyState::Unread.into(), turn: Default::default() }
    }

    pub(crate) fn state(&self) -> KeyState {
        self.state.lock().clone()
    }

    pub(crate) fn forget(&self) {
        *self.state.lock() = KeyState::Unread;
    }

    /// Reads the key if that was never tried. It fails only for a cause that may pass.
    pub(crate) async fn load(&self) -> Result<(), ApiError> {
        self.load_if(|state| matches!(state, KeyState::Unread)).await
    }

    /// For a Function that needs the key which was refused. Says whether it is there now.
    pub(crate) async fn ask_again(&self) -> Result<bool, ApiError> {
        self.load_if(|state| matches!(state, KeyState::Refused { at, .. } if at.elapsed() >= RETRY)).await?;
        Ok(matches!(self.state(), KeyState::Known(_)))
    }

    async fn load_if(&self, is_due: impl Fn(&KeyState) -> bool) -> Result<(), ApiError> {
        let _turn = self.turn.lock().await;
        if !is_due(&self.state()) {
            return Ok(());
        }
        let refused = |why: String| KeyState::Refused { why, at: Instant::now() };
        let state = match self.fetch_or_make().await.map(|secret| RevisionKey::read(&secret)) {
            Ok(Some(key)) => KeyState::Known(key.into()),
            Ok(None) => refused("it has no `key` of 16 bytes or more; delete it, to have a new one made".into()),
            Err(error) if error.is_passing() || matches!(error, ApiError::NotLeader) => return Err(error),
            Err(error) => refused(format!("{error}; grant the operator get, create and patch on it")),
        };
        *self.state.lock() = state;
        Ok(())
    }

    async fn fetch_or_make(&self) -> Result<Value, ApiError> {
        let fetch = || self.writer.api.fetch(RevisionKey::fetch_request(&self.namespace));
        if let Some(secret) = fetch().await? {
            return Ok(secret);
        }
        let request = RevisionKey::creation_request(&self.namespace);
        let request = request.ok_or_else(|| ApiError::Invalid("the system gives no random numbers".into()))?;
        match self.writer.write(Operation::Rollout, request).await {
            // Another shard was quicker.
            Err(error) if error.is(409) || error.is(422) => fetch().await?.ok_or(error),
            written => written?.json(),
        }
    }
}
