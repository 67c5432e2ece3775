//! `render --explain`: which plugin set each line.

use std::{collections::BTreeMap, fmt::Write};

use clap::builder::styling::{AnsiColor, Style};
use fnsmith_object::{
    Object, ObjectRef,
    compare::{differences, pair_items},
    items,
    path::{Path, Segment},
    printable,
    yaml::{self, Step},
};
use fnsmith_pipeline::Rendered;
use fnsmith_sdk::Schema;
use serde_json::{Value, json};

/// Stands for fnsmith itself, which sets the namespace.
const HOST: &str = "(host)";
const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Blue, AnsiColor::Red];

/// The history of a value, in the value's own shape.
#[derive(Clone, Default)]
struct Blame<'a> {
    plugin: &'a str,
    /// Earlier values, oldest first.
    overrode: Vec<(&'a str, Value)>,
    fields: BTreeMap<String, Blame<'a>>,
    items: Vec<Blame<'a>>,
}

impl<'a> Blame<'a> {
    fn after(mut self, old: &Value, new: &Value, plugin: &'a str, schema: Schema) -> Self {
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
}

struct Line<'a> {
    text: String,
    path: Path,
    blame: &'a Blame<'a>,
    /// The value, on the first line of one that has no parts.
    leaf: Option<&'a Value>,
}

struct Removal<'a> {
    path: Path,
    plugin: &'a str,
    set_by: &'a str,
}

fn history<'a>(rendered: &'a Rendered, resource: &Value, only: &Path) -> (Blame<'a>, Vec<Removal<'a>>) {
    let versions = rendered.trace.iter().map(|snapshot| (snapshot.plugin.as_str(), snapshot.version_of(resource)));
    let (mut blame, mut removals, mut earlier) = (Blame::default(), Vec::new(), Value::Null);
    for (plugin, version) in versions.chain([(HOST, resource.clone())]) {
        let removed = differences(&earlier, &version).into_iter().filter(|difference| difference.new.is_none());
        let paths = removed.map(|difference| difference.path);
        for path in paths.filter(|path| plugin != HOST && only.meets(path) && path.get(resource).is_none()) {
            let found = path.0.iter().try_fold(&blame, |blame: &Blame<'_>, segment| match segment {
                Segment::Key(key) => blame.fields.get(key),
                Segment::Item { index, .. } => blame.items.get((*index)?),
            });
            removals.push(Removal { set_by: found.unwrap_or(&blame).plugin, path, plugin });
        }
        blame = blame.after(&earlier, &version, plugin, Schema::of(resource));
        earlier = version;
    }
    (blame, removals)
}

/// The lines at and below `only`, and those above it that lead there.
fn lines<'a>(resource: &'a Value, root: &'a Blame<'a>, only: &Path) -> Vec<Line<'a>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    yaml::write_lines(resource, &mut |text, way| {
        let (mut value, mut blame, mut path) = (resource, root, Path::default());
        for step in way {
            let (segment, inner) = match *step {
                Step::Key(key) => (Segment::Key(key.into()), (&value[key], blame.fields.get(key))),
                Step::Index(index) => (
                    Segment::item(path.schema(resource), index, &value[index]),
                    (&value[index], blame.items.get(index)),
                ),
            };
            path.0.push(segment);
            (value, blame) = (inner.0, inner.1.unwrap_or(blame));
        }
        let has_parts = !items(value).is_empty() || value.as_object().is_some_and(|fields| !fields.is_empty());
        let is_first = lines.last().is_none_or(|last| last.path != path);
        lines.push(Line { text: text.into(), path, blame, leaf: (is_first && !has_parts).then_some(value) });
    });
    let wanted: Vec<Path> = lines.iter().filter(|line| only.covers(&line.path)).map(|line| line.path.clone()).collect();
    if wanted.len() < lines.len() {
        narrow(&mut lines, &wanted);
    }
    lines
}

fn narrow(lines: &mut Vec<Line<'_>>, wanted: &[Path]) {
    let leads_there = |segments: &[Segment]| wanted.iter().any(|path| path.0.starts_with(segments));
    let mut dash = None;
    lines.retain_mut(|line| {
        // An item's keys are kept to tell the items apart, and its dash moves to its first line that is kept.
        let is_name = matches!(&line.path.0[..], [.., Segment::Item { keys, .. }, Segment::Key(last)] if keys.iter().any(|(key, _)| key == last));
        let in_wanted_item = leads_there(&line.path.0[..line.path.0.len().saturating_sub(1)]);
        let kept = leads_there(&line.path.0) || is_name && in_wanted_item;
        let indent = line.text.len() - line.text.trim_start().len();
        if !kept && in_wanted_item && line.text[indent..].starts_with("- ") && matches!(line.path.0.last(), Some(Segment::Key(_))) {
            dash = Some(indent);
        } else if let Some(at) = dash.take_if(|at| kept && indent > *at) {
            line.text.replace_range(at..=at, "-");
        }
        kept
    });
}

pub(crate) fn as_text(rendered: &Rendered, resource: &Value, only: &Path) -> Option<String> {
    let (root, removals) = history(rendered, resource, only);
    let lines = lines(resource, &root, only);
    if lines.is_empty() && removals.is_empty() {
        return None;
    }
    let (dim, bold, alert) = (Style::new().dimmed(), Style::new().bold(), AnsiColor::Yellow.on_default());
    let width = rendered.trace.iter().map(|snapshot| snapshot.plugin.len()).fold(HOST.len(), usize::max);
    // The renderer set most lines, so it stays in the background.
    let margin = |plugin: &str| {
        let turn =
            rendered.trace.iter().position(|snapshot| snapshot.plugin == plugin).and_then(|turn| turn.checked_sub(1));
        let style = turn.map_or(dim, |turn| COLOURS[turn % COLOURS.len()].on_default());
        format!("{style}{:>width$}{style:#} {dim}│{dim:#}", printable(plugin))
    };
    let mut text = format!("{bold}{}{bold:#}\n", resource.id());
    for line in &lines {
        let _ = write!(text, "{} {}", margin(line.blame.plugin), line.text);
        for (plugin, value) in line.blame.overrode.iter().rev().filter(|_| line.leaf.is_some()) {
            let was: String = value.to_string().chars().take(60).collect();
            let _ = write!(text, "  {alert}# overrides {}{alert:#}", printable(&format!("{was} from {plugin}")));
        }
        text.push('\n');
    }
    for Removal { path, plugin, set_by } in &removals {
        let _ = writeln!(
            text,
            "{} {alert}# removed {}{alert:#}",
            margin(plugin),
            printable(&format!("{path}, set by {set_by}"))
        );
    }
    Some(text)
}

pub(crate) fn as_json(rendered: &Rendered, resource: &Value, only: &Path) -> Option<Value> {
    let (root, removals) = history(rendered, resource, only);
    let fields = lines(resource, &root, only).into_iter().filter(|line| only.covers(&line.path)).filter_map(|line| {
        let overrides: Vec<_> =
            line.blame.overrode.iter().map(|(plugin, value)| json!({"plugin": plugin, "value": value})).collect();
        Some(json!({"path": line.path, "value": line.leaf?, "plugin": line.blame.plugin, "overrides": overrides}))
    });
    let fields: Vec<_> = fields.collect();
    let removed: Vec<_> = removals
        .iter()
        .map(|removal| json!({"path": removal.path, "plugin": removal.plugin, "setBy": removal.set_by}))
        .collect();
    let ObjectRef { api_version, kind, namespace, name } = resource.id();
    let is_empty = fields.is_empty() && removed.is_empty();
    (!is_empty).then(|| json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "fields": fields, "removed": removed}))
}
