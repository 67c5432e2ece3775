//! A resource as lines of YAML, each with its path and who has set it.

use fnsmith_object::{
    items,
    path::{Path, Segment},
    yaml::{self, Step},
};
use serde_json::Value;

use super::blame::Blame;

pub(super) struct Line<'a> {
    pub(super) text: String,
    pub(super) path: Path,
    pub(super) author: Author<'a>,
    /// Earlier values with their plugins, oldest first.
    pub(super) overrode: Vec<(&'a str, Value)>,
    /// The value, on the first line of one that has no parts.
    pub(super) leaf: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author<'a> {
    /// Or one of the words in parentheses that stand for none.
    Plugin(&'a str),
    /// A field manager other than fnsmith.
    Manager(&'a str),
}

pub(super) fn all<'a>(resource: &Value, root: &Blame<'a>) -> Vec<Line<'a>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    yaml::write_lines(resource, &mut |text, way| {
        let (mut value, mut blame, mut path) = (resource, root, Path::default());
        for step in way {
            match *step {
                Step::Key(key) => {
                    path.0.push(Segment::Key(key.into()));
                    value = &value[key];
                    blame = blame.fields.get(key).unwrap_or(blame);
                }
                Step::Index(index) => {
                    value = &value[index];
                    path.0.push(Segment::item(path.schema(resource), index, value));
                    blame = blame.items.get(index).unwrap_or(blame);
                }
            }
        }
        let has_parts = !items(value).is_empty() || value.as_object().is_some_and(|fields| !fields.is_empty());
        let is_first = lines.last().is_none_or(|last| last.path != path);
        let leaf = (is_first && !has_parts).then(|| value.clone());
        lines.push(Line {
            text: text.into(),
            path,
            author: Author::Plugin(blame.plugin),
            overrode: blame.overrode.clone(),
            leaf,
        });
    });
    lines
}

/// Keeps the lines that are wanted, and those above them that lead there.
pub(super) fn keep(lines: &mut Vec<Line<'_>>, is_wanted: impl Fn(&Line<'_>) -> bool) {
    let wanted: Vec<Path> = lines.iter().filter(|line| is_wanted(line)).map(|line| line.path.clone()).collect();
    if wanted.len() < lines.len() {
        narrow(lines, &wanted);
    }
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
