//! From files to the objects in them.

use std::{ops::Range, path::PathBuf, sync::Arc};

use fnsmith_object::yaml;
use fnsmith_sandbox::Bytes;
use fnsmith_sdk::Diagnostic;
use rayon::prelude::*;
use serde::de::IgnoredAny;

use super::{
    collector,
    document::{Document, Read},
    files::read_paths,
    json_list,
    manifest::Manifest,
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

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) manifests: Vec<Manifest>,
    /// One for each path, file or document that cannot be read.
    pub(super) messages: Vec<Message>,
    pub(super) files: Vec<Arc<TextFile>>,
}

pub(super) fn read_inputs(paths: &[PathBuf]) -> Inputs {
    let (files, errors) = read_paths(paths);
    let (manifests, unparsed) = parse(&files);
    let messages = errors.into_iter().map(Message::from).chain(unparsed).collect();
    Inputs { manifests, messages, files }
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
    json_list::objects(document, shapes).unwrap_or_else(|| collector::objects(document, shapes))
}
