//! What the files and `--plugins` would change in the cluster, besides Functions.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use fnsmith_object::{Object, ObjectKey, ObjectRef};
use fnsmith_pipeline::{Entry, Pipeline, Resolver};
use fnsmith_plan::STAGING_ANNOTATION;
use fnsmith_sandbox::Answer;
use serde_json::{Value, json};

use super::subject::is_tool_mark;
use crate::{
    input::{
        fleet::Fleet,
        manifest::Manifest,
        plugins::{self, Plugins},
        remote_lookups::RemoteLookups,
        site::Site,
    },
    output::reporter::Reporter,
};

pub(super) struct ProposedPlugins {
    /// Made from the cluster's plugin ConfigMaps.
    pub(super) present: Arc<Pipeline>,
    /// The very same, unless something differs.
    pub(super) wanted: Arc<Pipeline>,
    pub(super) deleted: Vec<String>,
}

impl ProposedPlugins {
    /// `None` if one does not load or would not count, which is then reported. With `prune`, those that are given
    /// are the whole set.
    pub(super) fn read(
        site: &Site,
        paths: &[PathBuf],
        manifests: &[Manifest],
        prune: bool,
        reporter: &mut Reporter,
    ) -> Option<Self> {
        let host = &site.host;
        let given = plugins::overlaid(Plugins::among(manifests, host), plugins::read(paths, host, reporter));
        given.check_namespace(&site.installation.namespace, reporter);
        let (installed, mut kept) = (site.plugins(), Vec::new());
        let mut deleted = Vec::new();
        for source in &installed {
            match prune && given.sources.iter().all(|other| other.name != source.name) {
                true => deleted.push(source.name.clone()),
                false => kept.push(source.clone()),
            }
        }
        let wanted = Arc::new(plugins::pipeline(plugins::overlaid(kept, given), host, reporter)?);
        let present = Pipeline::new(host.clone(), plugins::resolve(installed, host));
        let is_same = present.entries().count() == wanted.entries().count()
            && present.entries().zip(wanted.entries()).all(|(one, other)| is_same_step(one, other));
        Some(Self { present: if is_same { wanted.clone() } else { present.into() }, wanted, deleted })
    }

    pub(super) fn differ(&self) -> bool {
        !Arc::ptr_eq(&self.present, &self.wanted)
    }
}

/// As for a revision's name, the layout and comments of `plugin.yaml` do not count.
fn is_same_step(one: &Entry, other: &Entry) -> bool {
    one.name == other.name
        && json!(one.settings) == json!(other.settings)
        && one.module.as_ref().ok() == other.module.as_ref().ok()
}

/// The objects of the files that Functions may look up.
pub(super) struct ProposedObjects {
    /// Answers from the files, and then from the cluster.
    pub(super) lookups: Arc<RemoteLookups>,
    live: Arc<RemoteLookups>,
    /// Those whose changes reach all Functions at once.
    unstaged: HashSet<ObjectKey>,
}

impl ProposedObjects {
    pub(super) fn new(fleet: &Fleet<'_>, live: &Arc<RemoteLookups>) -> Self {
        let is_unstaged = |manifest: &&&Manifest| manifest.value().annotation(STAGING_ANNOTATION) == Some("false");
        Self {
            lookups: live.given_first().into(),
            live: live.clone(),
            unstaged: fleet.others.iter().filter(is_unstaged).map(|manifest| manifest.id.key()).collect(),
        }
    }

    /// Whether the files have the object, and the cluster has another version or none.
    pub(super) fn changes(&self, object: &ObjectRef) -> bool {
        self.lookups.is_given(object) && content(self.lookups.resolve(object)) != content(self.live.resolve(object))
    }

    /// Whether the files have the object, and the cluster does not.
    pub(super) fn creates(&self, object: &ObjectRef) -> bool {
        self.lookups.is_given(object) && matches!(self.live.resolve(object), Answer::Absent)
    }

    pub(super) fn is_staged(&self, object: &ObjectRef) -> bool {
        let anywhere = ObjectRef { namespace: String::new(), ..object.clone() };
        !self.unstaged.contains(&object.key()) && !self.unstaged.contains(&anywhere.key())
    }
}

/// What an object says, wherever it is and whichever tool has applied it.
fn content(answer: Answer) -> Option<Value> {
    let Answer::Found(json) = answer else { return None };
    let mut object: Value = serde_json::from_str(&json).ok()?;
    let own = |marks: &Value| {
        let mut marks = marks.as_object().cloned().unwrap_or_default();
        marks.retain(|key, _| !is_tool_mark(key) && key != "kubernetes.io/metadata.name");
        marks
    };
    let marks = json!([own(object.labels()), own(object.annotations())]);
    if object.id().is_namespace() {
        return Some(marks);
    }
    object["metadata"] = marks;
    Some(object)
}
