//! From one document to its objects.

use std::{ops::Range, sync::Arc};

use fnsmith_pipeline::{
    identity::{ObjectRef, text},
    path::{Path, Segment},
    shape::Problem,
    yaml::{self, Node},
};
use fnsmith_sandbox::Bytes;
use fnsmith_sdk::Diagnostic;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{File, Object, Origin, shapes::Shapes, stack};
use crate::message::{Message, Place};

/// The API server stores objects of 1.5 MiB; this leaves room for `kubectl get -o yaml` of a large fleet.
const MAX_DOCUMENT: Bytes = Bytes(64 << 20);

pub(super) type Read = Result<Object, Box<Message>>;

pub(super) fn split(file: &File) -> Vec<Range<usize>> {
    // `jq` prints JSON documents with nothing between them.
    let json = || {
        let mut stream = serde_json::Deserializer::from_str(&file.text).into_iter::<IgnoredAny>();
        let (mut ranges, mut start) = (Vec::new(), 0);
        while let Some(parsed) = stream.next() {
            parsed.ok()?;
            ranges.push(std::mem::replace(&mut start, stream.byte_offset())..start);
        }
        Some(ranges)
    };
    file.text.trim_start().starts_with('{').then(json).flatten().unwrap_or_else(|| yaml::documents(&file.text))
}

pub(super) struct Document<'a> {
    pub(super) file: &'a Arc<File>,
    pub(super) range: Range<usize>,
}

impl Document<'_> {
    pub(super) fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    pub(super) fn error(&self, span: Range<usize>, diagnostic: Diagnostic) -> Box<Message> {
        let place = Place::new(self.file, self.range.start + span.start..self.range.start + span.end);
        let is_secret = ["kind: Secret", "\"Secret\""].iter().any(|mark| self.text().contains(mark));
        Message::from(diagnostic).at(if is_secret { place.without_text() } else { place }).into()
    }

    pub(super) fn syntax_error(&self, error: yaml::Error) -> Box<Message> {
        self.template_error()
            .unwrap_or_else(|| self.error(error.span, Diagnostic::error(error.message).help(error.help)))
    }

    fn template_error(&self) -> Option<Box<Message>> {
        let starts = ["{{-", "{{ .", "{{.", "{{ include", "{{ if", "{{ range", "{{ template", "{{ toYaml", "{{ $"];
        let at = starts.iter().filter_map(|start| self.text().find(start)).min()?;
        let error = Diagnostic::error("this is an unrendered Helm template")
            .help("pipe it through Helm: `helm template CHART | fnsmith render -`");
        Some(self.error(at..at + 2, error))
    }

    pub(super) fn object(&self, value: &Value, origin: Origin, diagnostics: Vec<Diagnostic>) -> Object {
        let json = value.to_string().into();
        Object {
            id: ObjectRef::of(value),
            json,
            diagnostics,
            file: self.file.clone(),
            document: self.range.clone(),
            origin,
        }
    }

    fn collect(&self, root: &Node<'_>, path: &Path, mut value: Value, shapes: &Shapes, found: &mut Vec<Read>) {
        let is_list = text(&value["kind"]).ends_with("List") && value.get("items").is_some();
        let (list_path, list) =
            if is_list { (path.key("items"), value["items"].take()) } else { (path.clone(), Value::Null) };
        if is_list || value.is_array() {
            let Value::Array(items) = (if is_list { list } else { value }) else { return };
            for (index, item) in items.into_iter().enumerate() {
                self.collect(root, &list_path.join(Segment::index(index)), item, shapes, found);
            }
        } else if value["apiVersion"].is_string() && value["kind"].is_string() {
            let diagnostics = root.get(path).map(|node| fit(&mut value, node, shapes)).unwrap_or_default();
            found.push(Ok(self.object(&value, Origin::At(path.clone()), diagnostics)));
        } else {
            let report = match value.get("apiVersion").or(value.get("kind")).or(value.get("spec")) {
                Some(_) => Diagnostic::error("this object lacks `apiVersion` or `kind`"),
                None => Diagnostic::warning("this is no Kubernetes object or stack file, so it is skipped"),
            };
            let help = "an object has `apiVersion` and `kind`, and a stack file `functions`";
            found.push(Err(self.error(root.locate(path), report.help(help))));
        }
    }
}

pub(super) fn read(file: &Arc<File>, range: Range<usize>, shapes: &Shapes) -> Vec<Read> {
    let document = Document { file, range };
    if document.range.len() > MAX_DOCUMENT.0 {
        let error = Diagnostic::error(format!("this document runs past the document size limit of {MAX_DOCUMENT}"));
        return vec![Err(document.error(0..0, error.help("split it with `---`")))];
    }
    // A stack file is not always YAML until its variables are filled in.
    if stack::is_stack(document.text()) {
        return stack::read(&document);
    }
    let mut found = Vec::new();
    match yaml::read_all(document.text()) {
        Err(error) => found.push(Err(document.syntax_error(error))),
        Ok(nodes) => nodes.iter().for_each(|node| match node.to_value() {
            value if value.get("functions").is_some() && value.get("kind").is_none() => {
                found.extend(stack::read(&document))
            }
            value => document.collect(node, &Path::default(), value, shapes, &mut found),
        }),
    }
    found
}

/// Checks an object against its shape, and gives unquoted scalars their source text back.
fn fit(value: &mut Value, node: &Node<'_>, shapes: &Shapes) -> Vec<Diagnostic> {
    let (shape, is_exact) = shapes.find(text(&value["apiVersion"]), text(&value["kind"]));
    let mut diagnostics = Vec::new();
    for misfit in shape.fit(value) {
        let diagnostic = match (&misfit.problem, misfit.path.0.last()) {
            (Problem::Unknown { .. }, _) if !is_exact => continue,
            (Problem::Null, Some(Segment::Key(key))) => {
                Diagnostic::warning(format!("`{key}` has no value, so it is dropped, as the API server drops it"))
                    .help("write \"\" for an empty value")
            }
            (Problem::Unquoted, _) => {
                let written = node.get(&misfit.path).map(Node::to_text_value).unwrap_or_default();
                let warning = Diagnostic::warning(format!(
                    "`{}` is taken as text, but the API server wants it in quotes",
                    text(&written)
                ));
                let warning = warning.help(format!("write {written}"));
                *misfit.path.0.iter().fold(&mut *value, |value, segment| match segment {
                    Segment::Key(key) => &mut value[key],
                    Segment::Item { index, .. } => &mut value[index.unwrap_or(0)],
                }) = written;
                warning
            }
            _ => {
                let (cause, help) = misfit.describe(value);
                Diagnostic::error(cause).help(help)
            }
        };
        diagnostics.push(diagnostic.at(misfit.path.to_string()));
    }
    diagnostics
}
