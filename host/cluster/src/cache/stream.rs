//! The requests that fill one [`Watch`]: a list, a check of its version, and the watch itself.

use std::{ops::Range, time::Duration};

use fnsmith_plan::server::Status;
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::watch::{Listed, Watch};
use crate::{
    api::Api,
    error::ApiError,
    resource::{Collection, Filter},
};

/// The server ends a watch after this time, so even one of a quiet kind shows that its connection lives.
/// Keepalive alone would not, since a proxy in between answers it.
const WATCH_SECONDS: u32 = 40;
/// A watch that is silent for this long has lost its connection.
const IDLE_LIMIT: Duration = Duration::from_secs(50);
/// The server starts its clock before we do. A process that sees the end much later has slept, and cannot tell.
const FULL_TIME: Range<Duration> =
    Duration::from_secs(WATCH_SECONDS as u64 - 3)..Duration::from_secs(WATCH_SECONDS as u64 + 3);

/// How the response to a watch has ended.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum End {
    InTime,
    /// Its server may have stopped.
    Untimely,
    /// We have ended it, perhaps before we saw that its server had stopped.
    Dropped,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

pub(super) struct Stream<'a> {
    pub(super) watch: &'a Watch,
    pub(super) api: &'a Api,
    pub(super) collection: Collection,
    pub(super) filter: Filter<'a>,
}

impl Stream<'_> {
    /// Gives the resourceVersion of the list.
    pub(super) async fn list(&self) -> Result<u64, ApiError> {
        let mut token = String::new();
        let mut listed = Listed::default();
        loop {
            let reply = self.api.send(self.collection.page(self.filter, &token)).await?;
            let page: Page<'_> = serde_json::from_slice(&reply.body).map_err(ApiError::unanswered)?;
            self.watch.forget_version();
            for item in page.items.unwrap_or_default() {
                self.watch.take_listed(item.get(), &mut listed);
            }
            token = page.metadata.continue_.clone().unwrap_or_default();
            if token.is_empty() {
                let version = version_of(&page.metadata)?;
                self.watch.end_list(&listed, Some(version));
                return Ok(version);
            }
        }
    }

    /// Fails if the server has never come to `version`, as after a restore of etcd. A watch would only stay silent.
    ///
    /// A list that is `NotOlderThan` it would fail on a sound server too, whose cache of a quiet kind lags behind.
    pub(super) async fn check(&self, version: u64) -> Result<(), ApiError> {
        let reply = self.api.send(self.collection.first()).await?;
        let page: Page<'_> = serde_json::from_slice(&reply.body).map_err(ApiError::unanswered)?;
        if version_of(&page.metadata)? < version {
            return Err(Status::new(410, "the server has gone back to an earlier resourceVersion").into());
        }
        Ok(())
    }

    pub(super) async fn open(&self, version: u64) -> Result<Body, ApiError> {
        Ok(self.api.open(self.collection.watch(self.filter, version, WATCH_SECONDS)).await?.into_body())
    }

    pub(super) async fn read_events(&self, mut body: Body) -> Result<End, ApiError> {
        let started = Instant::now();
        let mut line = Vec::new();
        loop {
            let data = match timeout(IDLE_LIMIT, body.frame()).await {
                Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                Ok(None) if FULL_TIME.contains(&started.elapsed()) => return Ok(End::InTime),
                Ok(None | Some(Err(_))) => return Ok(End::Untimely),
                Err(_) => return Err(ApiError::TimedOut(IDLE_LIMIT)),
            };
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    self.watch.take_event(&std::mem::take(&mut line))?;
                }
            }
        }
    }
}

fn version_of(list: &ListMeta) -> Result<u64, ApiError> {
    let version = list.resource_version.as_ref().and_then(|version| version.parse().ok());
    version.ok_or_else(|| ApiError::Unanswered("a list has no resourceVersion".into()))
}
