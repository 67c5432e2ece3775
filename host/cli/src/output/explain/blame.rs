//! Which step of a render has set each part of a resource.

use std::collections::BTreeMap;

use fnsmith_object::{
    compare::{differences, pair_items},
    items,
    path::{Path, Segment},
};
use fnsmith_pipeline::Rendered;
use fnsmith_sdk::Schema;
use serde_json::Value;

/// Stands for fnsmith itself, which sets the namespace.
pub(super) const HOST: &str = "(host)";

/// The history of a value, in the value's own shape.
#[derive(Clone, Default)]
pub(super) struct Blame<'a> {
    pub(super) plugin: &'a str,
    /// Earlier values, oldest first.
    pub(super) overrode: Vec<(&'a str, Value)>,
    pub(super) fields: BTreeMap<String, Blame<'a>>,
    pub(super) items: Vec<Blame<'a>>,
}

impl<'a> Blame<'a> {
    /// The same, once `plugin` has turned `old` into `new`.
    pub(super) fn after(mut self, old: &Value, new: &Value, plugin: &'a str, schema: Schema) -> Self {
        if old == new {
            return self;
        }
        if !(old.is_object() && new.is_object() || old.is_array() && new.is_array()) {
            self.overrode.extend((!old.is_null()).then(|| (self.plugin, old.clone())));
            self = Self { plugin, overrode: self.overrode, ..Self::default() };
        }
        let fields = new.as_object().into_iter().flatten().map(|(key, value)| {
            (
                key.clone(),
                self.fields.remove(key).unwrap_or_default().after(&old[key], value, plugin, schema.field(key)),
            )
        });
        self.fields = fields.collect();
        let pairs = pair_items(schema, items(old), items(new)).into_iter().zip(items(new));
        let blamed =
            pairs.map(|(pair, item)| match pair.and_then(|index| Some((self.items.get(index)?, &old[index]))) {
                Some((earlier, was)) => earlier.clone().after(was, item, plugin, schema),
                None => Self::default().after(&Value::Null, item, plugin, schema),
            });
        self.items = blamed.collect();
        self
    }

    /// Who has set `path`, whose items have their indexes.
    pub(super) fn plugin_at(&self, path: &Path) -> &'a str {
        let found = path.0.iter().try_fold(self, |blame, segment| match segment {
            Segment::Key(key) => blame.fields.get(key),
            Segment::Item { index, .. } => blame.items.get((*index)?),
        });
        found.unwrap_or(self).plugin
    }
}

pub(super) struct Removal<'a> {
    pub(super) path: Path,
    pub(super) plugin: &'a str,
    pub(super) set_by: &'a str,
}

pub(super) fn history<'a>(rendered: &'a Rendered, resource: &Value, only: &Path) -> (Blame<'a>, Vec<Removal<'a>>) {
    let versions = rendered.trace.iter().map(|snapshot| (snapshot.plugin.as_str(), snapshot.version_of(resource)));
    let (mut blame, mut removals, mut earlier) = (Blame::default(), Vec::new(), Value::Null);
    for (plugin, version) in versions.chain([(HOST, resource.clone())]) {
        let removed = differences(&earlier, &version).into_iter().filter(|difference| difference.new.is_none());
        let paths = removed.map(|difference| difference.path);
        for path in paths.filter(|path| plugin != HOST && only.meets(path) && path.get(resource).is_none()) {
            removals.push(Removal { set_by: blame.plugin_at(&path), path, plugin });
        }
        blame = blame.after(&earlier, &version, plugin, Schema::of(resource));
        earlier = version;
    }
    (blame, removals)
}
