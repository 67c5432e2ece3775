//! Kubernetes events. A repeat raises the count of the first.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use fnsmith_cluster::Collection;
use fnsmith_object::{LocalHash, Object, clipped, printable};
use fnsmith_plan::{Event, FIELD_MANAGER, Level};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::writer::{Operation, Writer};

const MAX_MESSAGE_BYTES: usize = 1024;
/// Leaves room for a suffix within the 253 bytes of a name.
const MAX_NAME_STEM: usize = 200;
const REMEMBERED_FOR: Duration = Duration::from_secs(600);
const MAX_REMEMBERED: usize = 4096;
/// Repeats that come faster than this are counted, and written with the next one.
const LEAST_GAP: Duration = Duration::from_secs(5);

/// In RFC 3339, to the second.
pub(crate) fn timestamp() -> String {
    format!("{:.0}", Timestamp::now())
}

/// The same event, as often as it has happened.
#[derive(Clone)]
struct Series {
    /// Of its Event object.
    name: String,
    count: u32,
    written: Instant,
}

#[derive(Default)]
struct RecentSeries(HashMap<LocalHash, Series>);

impl RecentSeries {
    /// Counts one occurrence, and gives its series if that is to be written now.
    fn count(&mut self, event: LocalHash, new_name: impl FnOnce() -> String, now: Instant) -> Option<Series> {
        if self.0.len() >= MAX_REMEMBERED {
            self.0.clear();
        }
        let Some(series) = self.0.get_mut(&event).filter(|series| now - series.written <= REMEMBERED_FOR) else {
            let series = Series { name: new_name(), count: 1, written: now };
            self.0.insert(event, series.clone());
            return Some(series);
        };
        series.count += 1;
        if now - series.written < LEAST_GAP {
            return None;
        }
        series.written = now;
        Some(series.clone())
    }
}

pub(crate) struct Events {
    writer: Writer,
    recent: Mutex<RecentSeries>,
}

impl Events {
    pub(crate) fn new(writer: Writer) -> Self {
        Self { writer, recent: Mutex::default() }
    }

    /// Logs it too, so that it is not lost if the event cannot be written.
    pub(crate) async fn record(&self, object: &Value, event: &Event) {
        let (kind, namespace, name) = (object.kind(), object.namespace(), object.name());
        let reason = event.cause.reason.to_string();
        let message = clipped(&printable(&event.cause.message), MAX_MESSAGE_BYTES);
        match event.level {
            Level::Normal => tracing::info!(kind, namespace, name, reason, "{message}"),
            Level::Warning => tracing::warn!(kind, namespace, name, reason, "{message}"),
        }
        let identity = LocalHash::of((object.uid(), &event.cause));
        let Some(series) = self.recent.lock().count(identity, || event_name(name), Instant::now()) else { return };

        let events = Collection::events(namespace);
        let now = timestamp();
        if series.count > 1 {
            let repeat = events.merge(&series.name, &json!({"count": series.count, "lastTimestamp": now}));
            // If the first has expired or was never written, it is made below.
            if self.writer.write(Operation::Event, repeat).await.is_ok() {
                return;
            }
        }
        let body = json!({
            "metadata": {"name": series.name},
            "involvedObject": {"apiVersion": object.api_version(), "kind": kind, "namespace": namespace, "name": name, "uid": object.uid()},
            "type": event.level.to_string(),
            "reason": reason,
            "message": message,
            "count": series.count,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "source": {"component": FIELD_MANAGER},
            "reportingComponent": FIELD_MANAGER,
        });
        if let Err(error) = self.writer.write(Operation::Event, events.create(&body)).await {
            tracing::warn!(namespace, name, %error, "an event was not written");
        }
    }
}

fn event_name(object: &str) -> String {
    let stem = object[..object.floor_char_boundary(MAX_NAME_STEM)].trim_end_matches(['.', '-']);
    format!("{stem}.{:x}", Timestamp::now().as_nanosecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_repeats_are_counted_and_written_later_and_an_old_series_ends() {
        let mut recent = RecentSeries::default();
        let start = Instant::now();
        let written = [0, 1, 2, 6, 700].map(|second| {
            let series =
                recent.count(LocalHash::of("event"), || format!("at-{second}"), start + Duration::from_secs(second));
            series.map(|series| format!("{} x{}", series.name, series.count)).unwrap_or_default()
        });
        assert_eq!(written, ["at-0 x1", "", "", "at-0 x4", "at-700 x1"]);
    }
}
