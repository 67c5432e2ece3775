//! From files to the objects in them.

use std::{ops::Range, path::PathBuf, sync::Arc};

use fnsmith_object::{
    Object,
    path::{Path, Segment},
    shape::Problem,
    text,
    yaml::{self, Node},
};
use fnsmith_sandbox::Bytes;
use fnsmith_sdk::Diagnostic;
use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    document::{Document, Read},
    files::read_paths,
    manifest::{Manifest, Origin},
    shapes::Shapes,
    stack,
};
use crate::{
    exit::Exit,
    output::{message::Message, reporter::Reporter},
    text_file::TextFile,
};

/// The API server stores objects of 1.5 MiB; this leaves room for `kubectl get -o yaml` of a large fleet.
const MAX_DOCUMENT: Bytes = Bytes(64 << 20);

/// The objects at `paths`. What cannot be read is reported.
pub(crate) fn read_manifests(paths: &[PathBuf], reporter: &mut Reporter) -> Vec<Manifest> {
    let Inputs { manifests, messages, .. } = read_inputs(paths);
    for message in &messages {
        reporter.report(message, Exit::Unusable);
    }
    manifests
}

pub(super) struct Inputs {
    pub(super) manifests: Vec<Manifest>,
    /// One for each path, file or document that cannot be read.
    pub(super) messages: Vec<Message>,
    pub(super) has_files: bool,
}

pub(super) fn read_inputs(paths: &[PathBuf]) -> Inputs {
    let (files, errors) = read_paths(paths);
    let (manifests, unparsed) = parse(&files);
    let messages = errors.into_iter().map(Message::from).chain(unparsed).collect();
    Inputs { manifests, messages, has_files: !files.is_empty() }
}

/// The objects of `files` in order, and a message for each part that cannot be read.
pub(crate) fn parse(files: &[Arc<TextFile>]) -> (Vec<Manifest>, Vec<Message>) {
    let mut documents = Vec::new();
    for file in files {
        documents.extend(split(&file.text).into_iter().map(|range| Document { file, range }));
    }
    let shapes = Shapes::new(documents.iter().map(Document::text));
    let results: Vec<_> = documents.par_iter().flat_map_iter(|document| read(document, &shapes)).collect();
    let mut manifests = Vec::with_capacity(results.len());
    let mut messages = Vec::new();
    for result in results {
        match result {
            Ok(manifest) => manifests.push(manifest),
            Err(message) => messages.push(*message),
        }
    }
    (manifests, messages)
}

fn split(text: &str) -> Vec<Range<usize>> {
    json_documents(text).unwrap_or_else(|| yaml::documents(text))
}

/// `jq` prints JSON documents with nothing between them, which is no YAML.
fn json_documents(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut ranges = Vec::new();
    let mut start = 0;
    while let Some(parsed) = stream.next() {
        parsed.ok()?;
        ranges.push(start..stream.byte_offset());
        start = stream.byte_offset();
    }
    Some(ranges)
}

fn read(document: &Document<'_>, shapes: &Shapes) -> Vec<Read> {
    if document.range.len() > MAX_DOCUMENT.0 {
        let error = Diagnostic::error(format!("this document runs past the document size limit of {MAX_DOCUMENT}"));
        return vec![Err(document.error(0..0, error.help("split it with `---`")))];
    }
    // A stack file is not always YAML until its variables are filled in.
    if stack::is_stack(document.text()) {
        return stack::read(document);
    }
    let roots = match yaml::read_all(document.text()) {
        Ok(roots) => roots,
        Err(error) => return vec![Err(document.syntax_error(error))],
    };
    let mut found = Vec::new();
    for root in &roots {
        let value = root.to_value();
        if value.get("functions").is_some() && value.get("kind").is_none() {
            found.extend(stack::read(document));
        } else {
            Collector { document, root, shapes, found: &mut found }.collect(&Path::default(), value);
        }
    }
    found
}

/// Finds the objects of a document, which may be one object or lists of them.
struct Collector<'a> {
    document: &'a Document<'a>,
    root: &'a Node<'a>,
    shapes: &'a Shapes,
    found: &'a mut Vec<Read>,
}

impl Collector<'_> {
    fn collect(&mut self, path: &Path, mut value: Value) {
        if value.kind().ends_with("List") && value.get("items").is_some() {
            self.collect_items(&path.key("items"), value["items"].take());
        } else if value.is_array() {
            self.collect_items(path, value);
        } else if value["apiVersion"].is_string() && value["kind"].is_string() {
            let diagnostics = self.root.get(path).map(|node| fit(&mut value, node, self.shapes)).unwrap_or_default();
            self.found.push(Ok(self.document.manifest(&value, Origin::At(path.clone()), diagnostics)));
        } else {
            let report = match value.get("apiVersion").or(value.get("kind")).or(value.get("spec")) {
                Some(_) => Diagnostic::error("this object lacks `apiVersion` or `kind`"),
                None => Diagnostic::warning("this is no Kubernetes object or stack file, so it is skipped"),
            };
            let help = "an object has `apiVersion` and `kind`, and a stack file `functions`";
            self.found.push(Err(self.document.error(self.root.locate(path), report.help(help))));
        }
    }

    fn collect_items(&mut self, path: &Path, list: Value) {
        let Value::Array(items) = list else { return };
        for (index, item) in items.into_iter().enumerate() {
            self.collect(&path.join(Segment::index(index)), item);
        }
    }
}

/// Checks an object against its shape, and gives unquoted scalars their source text back.
fn fit(value: &mut Value, node: &Node<'_>, shapes: &Shapes) -> Vec<Diagnostic> {
    let (shape, is_exact) = shapes.find(value.api_version(), value.kind());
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
    for (path, sent) in node.retyped_keys() {
        let key = path.last_key();
        let fate = if sent == "null" { "refuses it".into() } else { format!("sends it as `{sent}`") };
        let warning = Diagnostic::warning(format!("the key `{key}` is taken as text, but kubectl {fate}"));
        diagnostics.push(warning.at(path.to_string()).help(format!("write \"{key}\"")));
    }
    diagnostics
}
