//! Kubernetes events. A repeat raises the count of the first.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use fnsmith_pipeline::{identity::text, printable};
use fnsmith_sdk::Cause;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Resource,
    api::{FIELD_MANAGER, JSON, MERGE},
    hash,
    operator::Operator,
};

const MAX_MESSAGE_BYTES: usize = 1024;
const REMEMBERED_FOR: Duration = Duration::from_secs(600);
const MAX_REMEMBERED: usize = 4096;
/// Repeats that come faster than this are counted, and written with the next one.
const LEAST_GAP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Level {
    Normal,
    Warning,
}

#[derive(Default)]
pub(crate) struct Events(Mutex<HashMap<u64, (String, u32, Instant)>>);

pub(crate) fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}...", &text[..text.floor_char_boundary(bytes - 3)]) }
}

impl Operator {
    /// Logs it too, so that it is not lost if the event cannot be written.
    pub(crate) async fn event(&self, object: &Value, level: Level, cause: &Cause) {
        let metadata = &object["metadata"];
        let (namespace, name, kind) = (text(&metadata["namespace"]), text(&metadata["name"]), text(&object["kind"]));
        let (reason, message) = (&cause.reason, clipped(&printable(&cause.message), MAX_MESSAGE_BYTES));
        match level {
            Level::Normal => tracing::info!(kind, namespace, name, reason, "{message}"),
            Level::Warning => tracing::warn!(kind, namespace, name, reason, "{message}"),
        }
        let (event_name, count) = {
            let mut recent = self.events.0.lock();
            if recent.len() >= MAX_REMEMBERED {
                recent.clear();
            }
            let fresh = || {
                (
                    format!(
                        "{}.{:x}",
                        name[..name.len().min(200)].trim_end_matches(['.', '-']),
                        Timestamp::now().as_nanosecond()
                    ),
                    0,
                    Instant::now(),
                )
            };
            let entry = recent.entry(hash((text(&metadata["uid"]), cause))).or_insert_with(fresh);
            if entry.2.elapsed() > REMEMBERED_FOR {
                *entry = fresh();
            }
            entry.1 += 1;
            if entry.1 > 1 && entry.2.elapsed() < LEAST_GAP {
                return;
            }
            entry.2 = Instant::now();
            (entry.0.clone(), entry.1)
        };
        let events = Resource::built_in("v1", "Event");
        let mut body = json!({"count": count, "lastTimestamp": now()});
        if count > 1
            && self.write("event", Method::PATCH, &events.path(namespace, &event_name), MERGE, &body).await.is_ok()
        {
            return;
        }
        fnsmith_sdk::merge(
            &mut body,
            &json!({
                "metadata": {"name": event_name},
                "involvedObject": {"apiVersion": object["apiVersion"], "kind": kind, "namespace": namespace, "name": name, "uid": metadata["uid"]},
                "type": format!("{level:?}"),
                "reason": reason,
                "message": message,
                "firstTimestamp": now(),
                "source": {"component": FIELD_MANAGER},
                "reportingComponent": FIELD_MANAGER,
            }),
        );
        if let Err(error) = self.write("event", Method::POST, &events.path(namespace, ""), JSON, &body).await {
            tracing::warn!(namespace, name, %error, "an event was not written");
        }
    }
}
