//! Who has set each line of a resource, for `render --explain` and `fnsmith explain`.

mod blame;
mod lines;
mod live;

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use fnsmith_object::{Object, ObjectRef, path::Path, printable};
use fnsmith_pipeline::Rendered;
use serde_json::{Value, json};

use self::{
    blame::{HOST, Removal, history},
    lines::{Author, Line},
};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Blue, AnsiColor::Red];

pub(crate) struct Explanation<'a> {
    id: ObjectRef,
    /// What follows the name in the heading.
    remark: &'static str,
    /// Those at and below `only`, and those above it that lead there.
    lines: Vec<Line<'a>>,
    removals: Vec<Removal<'a>>,
    only: Path,
    rendered: &'a Rendered,
}

impl<'a> Explanation<'a> {
    pub(crate) fn of(rendered: &'a Rendered, resource: &Value, only: &Path) -> Self {
        let (blame, removals) = history(rendered, resource, only);
        let mut lines = lines::all(resource, &blame);
        lines::keep(&mut lines, |line| only.covers(&line.path));
        Self { id: resource.id(), remark: "", lines, removals, only: only.clone(), rendered }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.removals.is_empty()
    }

    pub(crate) fn text(&self) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let (bold, alert) = (Style::new().bold(), AnsiColor::Yellow.on_default());
        let plugins = self.rendered.trace.iter().map(|snapshot| snapshot.plugin.as_str());
        let others = plugins.chain(self.removals.iter().map(|removal| removal.plugin)).map(Author::Plugin);
        let authors = self.lines.iter().map(|line| line.author).chain(others);
        let width = authors.map(|author| label(author).len()).fold(HOST.len(), usize::max);
        let mut text = format!("{bold}{}{bold:#}{}\n", self.id, self.remark);
        for line in &self.lines {
            let _ = write!(text, "{} {}", self.margin(line.author, width), line.text);
            for (plugin, value) in line.overrode.iter().rev().filter(|_| line.leaf.is_some()) {
                let was: String = value.to_string().chars().take(60).collect();
                let _ = write!(text, "  {alert}# overrides {}{alert:#}", printable(&format!("{was} from {plugin}")));
            }
            text.push('\n');
        }
        for Removal { path, plugin, set_by } in &self.removals {
            let (margin, what) = (self.margin(Author::Plugin(plugin), width), format!("{path}, set by {set_by}"));
            let _ = writeln!(text, "{margin} {alert}# removed {}{alert:#}", printable(&what));
        }
        Some(text)
    }

    /// The renderer set most lines, so it stays in the background.
    fn margin(&self, author: Author<'_>, width: usize) -> String {
        let dim = Style::new().dimmed();
        let style = match author {
            Author::Manager(_) => AnsiColor::Yellow.on_default(),
            Author::Plugin(plugin) => {
                let position = self.rendered.trace.iter().position(|snapshot| snapshot.plugin == plugin);
                let turn = position.and_then(|position| position.checked_sub(1));
                turn.map_or(dim, |turn| COLOURS[turn % COLOURS.len()].on_default())
            }
        };
        format!("{style}{:>width$}{style:#} {dim}│{dim:#}", label(author))
    }

    pub(crate) fn json(&self) -> Option<Value> {
        let fields: Vec<_> = self.lines.iter().filter(|line| self.only.covers(&line.path)).filter_map(field).collect();
        let removal =
            |Removal { path, plugin, set_by }: &Removal<'_>| json!({"path": path, "plugin": plugin, "setBy": set_by});
        let removed: Vec<_> = self.removals.iter().map(removal).collect();
        let ObjectRef { api_version, kind, namespace, name } = &self.id;
        let is_empty = fields.is_empty() && removed.is_empty();
        (!is_empty).then(|| json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "fields": fields, "removed": removed}))
    }
}

/// No plugin's name has brackets.
fn label(author: Author<'_>) -> String {
    match author {
        Author::Plugin(plugin) => printable(plugin),
        Author::Manager(manager) => format!("[{}]", printable(manager)),
    }
}

fn field(line: &Line<'_>) -> Option<Value> {
    let overrides: Vec<_> =
        line.overrode.iter().map(|(plugin, value)| json!({"plugin": plugin, "value": value})).collect();
    let (role, name) = match line.author {
        Author::Plugin(plugin) => ("plugin", plugin),
        Author::Manager(manager) => ("manager", manager),
    };
    Some(json!({"path": line.path, "value": line.leaf.as_ref()?, role: name, "overrides": overrides}))
}
