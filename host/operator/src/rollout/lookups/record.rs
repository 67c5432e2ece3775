//! The ConfigMap that holds one object's rollout and its versions. An old version cannot be fetched again.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_cluster::{
    ApiError, Collection,
    saved::{SavedAnswer, list_lookups, read_lookup},
};
use fnsmith_object::{Object, ObjectRef, Reason, printable, sha256};
use fnsmith_pipeline::gzip_quickly;
use fnsmith_plan::{
    Event, Instance,
    rollout::{LOOKUP_KEY, LOOKUP_LABEL, LookupRollout, Placement},
    server::Trouble,
};
use serde_json::{Map, Value, json};

use crate::{
    answers::Version,
    rollout::{context::Context, not_yet::NotYet, publish::CANNOT_SAVE},
    writer::Operation,
};

/// Of a ConfigMap's 1 MiB, the rest is for the state.
const ROOM_FOR_VERSIONS: usize = 800 << 10;
/// After a refusal of the first save.
const RETRY: Duration = Duration::from_secs(60);

pub(super) type Versions = HashMap<Placement, Arc<Version>>;

pub(super) struct Loaded {
    pub(super) rollout: LookupRollout,
    pub(super) versions: Versions,
    pub(super) record: Record,
}

/// What the leader knows of the ConfigMap.
pub(super) struct Record {
    name: String,
    /// As it was last saved or read, with the ids of its versions.
    saved: Option<(LookupRollout, Vec<Placement>)>,
    /// Without its data. Null if there is none.
    pub(super) config_map: Value,
    refused_at: Option<Instant>,
    trouble: Trouble,
}

fn config_maps(context: &Context) -> Collection {
    Collection::config_maps(&context.watches.config.namespace)
}

fn name(instance: &Instance, object: &ObjectRef) -> String {
    let digest = sha256(format!("{} {object}", object.api_version).as_bytes());
    format!("{instance}-lookup-{}", &digest[..20])
}

async fn list(context: &Context, instance: &Instance) -> Result<Vec<Value>, ApiError> {
    list_lookups(&context.writer.api.patient(), &context.watches.config.namespace, instance).await
}

/// Those of another shard that can be read.
pub(super) async fn load_all_of(context: &Context, sibling: &Instance) -> Result<Vec<Loaded>, ApiError> {
    Ok(list(context, sibling).await?.iter().filter_map(|config_map| read(config_map).ok()).collect())
}

/// The resourceVersion of another shard's record of the object, if it has one.
pub(super) fn version_at(context: &Context, sibling: &Instance, object: &ObjectRef) -> Option<u64> {
    Some(context.watches.records().get(&context.watches.config.namespace, &name(sibling, object))?.version)
}

/// `None` if that shard has none that can be read.
pub(super) async fn load_from(
    context: &Context,
    sibling: &Instance,
    object: &ObjectRef,
) -> Result<Option<Loaded>, ApiError> {
    let config_map = context.writer.api.fetch(config_maps(context).get(&name(sibling, object))).await?;
    Ok(config_map.and_then(|config_map| read(&config_map).ok()))
}

pub(super) async fn load_all(context: &Context) -> Result<Vec<Loaded>, NotYet> {
    let listed = list(context, &context.watches.config.instance).await?;
    context.watches.records().settled().await;
    let mut all = Vec::new();
    for config_map in listed {
        match read(&config_map) {
            Ok(loaded) => all.push(loaded),
            Err(why) => {
                let name = config_map.name();
                let message = format!(
                    "the ConfigMap {name} is unreadable: {why}; restore it, or delete it to give every Function the object as it is"
                );
                context
                    .events
                    .record(&as_subject(&config_map), &Event::warning(Reason::RolloutUnreadable, &message))
                    .await;
                return Err(NotYet::Unreadable(message));
            }
        }
    }
    Ok(all)
}

fn read(config_map: &Value) -> Result<Loaded, String> {
    let (rollout, answers) = read_lookup(config_map)?;
    let version = |saved: SavedAnswer| Arc::new(Version::new(&rollout.object, saved.answer, saved.generation));
    let versions: Versions = answers.into_iter().map(|(id, saved)| (id, version(saved))).collect();
    let mut ids: Vec<_> = versions.keys().cloned().collect();
    ids.sort();
    let record = Record {
        saved: Some((rollout.clone(), ids)),
        config_map: as_subject(config_map),
        ..Record::named(config_map.name().into())
    };
    Ok(Loaded { rollout, versions, record })
}

fn pack(version: &Version) -> Option<Vec<u8>> {
    gzip_quickly(json!({"answer": version.json, "generation": version.generation}).to_string().as_bytes()).ok()
}

/// What an event needs of the ConfigMap.
fn as_subject(config_map: &Value) -> Value {
    let [name, namespace, uid, version] =
        ["name", "namespace", "uid", "resourceVersion"].map(|key| &config_map.metadata()[key]);
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace, "uid": uid, "resourceVersion": version}})
}

impl Record {
    pub(super) fn new(object: &ObjectRef, context: &Context) -> Self {
        Self::named(name(&context.watches.config.instance, object))
    }

    fn named(name: String) -> Self {
        Self { name, saved: None, config_map: Value::Null, refused_at: None, trouble: Trouble::default() }
    }

    pub(super) fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    /// Whether the last save has failed.
    pub(super) fn is_behind(&self) -> bool {
        self.trouble.has_begun()
    }

    /// Whether somebody has deleted or edited it.
    pub(super) fn is_damaged(&self, context: &Context) -> bool {
        let watch = context.watches.records();
        let Some(ours) = self.config_map.resource_version().and_then(|version| version.parse().ok()) else {
            return false;
        };
        let live = watch.get(&context.watches.config.namespace, &self.name);
        watch.is_current() && live.is_none_or(|live| live.version > ours)
    }

    /// `versions` are in order of need, the last good one first. An error means that no Function may move forward.
    pub(super) async fn save(
        &mut self,
        context: &Context,
        rollout: &LookupRollout,
        versions: &[&Version],
    ) -> Result<(), ApiError> {
        let mut ids: Vec<_> = versions.iter().map(|version| version.id.clone()).collect();
        ids.sort();
        let is_saved = self.saved.as_ref().is_some_and(|(saved, saved_ids)| saved == rollout && *saved_ids == ids);
        if is_saved && !self.is_damaged(context) || self.refused_at.is_some_and(|time| time.elapsed() < RETRY) {
            return Ok(());
        }
        let Err(error) = self.write(context, rollout, versions).await else {
            self.saved = Some((rollout.clone(), ids));
            self.refused_at = None;
            self.trouble.end();
            return Ok(());
        };
        // With nothing saved, a new leader takes the object as it is. So only an old record could mislead it.
        let is_too_large = matches!(error, ApiError::Invalid(_));
        let goes_on = is_too_large && self.delete(context).await.is_ok()
            || self.saved.is_none() && CANNOT_SAVE.into_iter().any(|code| error.is(code));
        let refusal = printable(&error.to_string());
        if self.trouble.is_news(&refusal, error.is_passing(), Instant::now()) {
            let effect = if goes_on { "a restart loses its last good version" } else { "it waits" };
            tracing::warn!(
                error = refusal,
                "the rollout of {} is not saved, so {effect}",
                printable(&rollout.object.to_string())
            );
        }
        self.refused_at = goes_on.then(Instant::now);
        if goes_on { Ok(()) } else { Err(error) }
    }

    async fn write(
        &mut self,
        context: &Context,
        rollout: &LookupRollout,
        versions: &[&Version],
    ) -> Result<(), ApiError> {
        let (mut packed, mut room) = (Map::new(), ROOM_FOR_VERSIONS);
        for version in versions {
            match pack(version).filter(|bytes| bytes.len() <= room) {
                Some(bytes) => {
                    room -= bytes.len();
                    packed.insert(version.id.name().into(), BASE64_STANDARD.encode(bytes).into());
                }
                None if packed.is_empty() => {
                    return Err(ApiError::Invalid("it is past the limit of 800 KiB, packed".into()));
                }
                // A new leader then takes the Functions that have it for having the last good one.
                None => {}
            }
        }
        let labels = json!({LOOKUP_LABEL: context.store.label()});
        let config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.name, "namespace": context.watches.config.namespace, "labels": labels},
            "data": {LOOKUP_KEY: format!("{:#}\n", json!(rollout))},
            "binaryData": packed,
        });
        let reply = context.writer.write(Operation::Rollout, config_maps(context).apply(&config_map)).await?;
        context.watches.records().write_through(&reply.body);
        self.config_map = as_subject(&reply.json()?);
        Ok(())
    }

    pub(super) async fn delete(&mut self, context: &Context) -> Result<(), ApiError> {
        if self.saved.is_some() {
            context.store.delete(&self.name).await?;
        }
        self.saved = None;
        self.config_map = Value::Null;
        Ok(())
    }
}
