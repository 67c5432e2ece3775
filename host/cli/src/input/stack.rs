//! faas-cli's `stack.yml`, turned into the Functions that it describes.

use std::{collections::HashMap, sync::Arc};

use fnsmith_object::{
    items,
    path::{Path, Segment},
    suggestion, text,
    yaml::{self, Word},
};
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use super::{
    document::{Document, Read},
    manifest::{Origin, StackEntry},
    privacy::Privacy,
    variables::Filled,
};
use crate::text_file::TextFile;

/// Stack keys, and the spec fields that they become.
const COPIED: [(&str, &str); 10] = [
    ("image", "image"),
    ("fprocess", "handler"),
    ("environment", "environment"),
    ("labels", "labels"),
    ("annotations", "annotations"),
    ("secrets", "secrets"),
    ("constraints", "constraints"),
    ("limits", "limits"),
    ("requests", "requests"),
    ("readonly_root_filesystem", "readOnlyRootFilesystem"),
];
/// Known keys that become no spec field. Most are about building the image.
const OTHERS: [&str; 10] = [
    "namespace",
    "environment_file",
    "lang",
    "handler",
    "skip_build",
    "build_args",
    "build_options",
    "build_secrets",
    "platforms",
    "shrinkwrap",
];

pub(super) fn is_stack(text: &str) -> bool {
    let has = |key: &str| text.lines().any(|line| line.starts_with(key));
    text.contains("functions:") && has("functions:") && !has("kind:")
}

/// Where a Function's `field` was written.
pub(super) fn source_path(entry: &Path, field: &Path) -> Path {
    let [_, Segment::Key(name), rest @ ..] = &field.0[..] else { return entry.clone() };
    let key = COPIED.iter().find(|(_, spec)| spec == name).map_or(name.as_str(), |(key, _)| key);
    Path([&entry.key(key).0, rest].concat())
}

pub(super) fn read(document: &Document<'_>) -> Vec<Read> {
    let filled = match Filled::new(document.text(), &|name| std::env::var(name).ok()) {
        Ok(filled) => Arc::new(filled),
        Err((at, error)) => return vec![Err(document.error(at..at + 2, *error))],
    };
    let root = match yaml::read(&filled.text) {
        Ok(Some(root)) => root,
        Ok(None) => return Vec::new(),
        Err(error) => return vec![Err(document.syntax_error(filled.syntax_error(error)))],
    };
    let (stack, typed) = (filled.complete(root.to_text_value()), filled.complete(root.to_value()));
    let words = root.words();
    let refuse = |path: Path, message: String, help: &str| {
        let error = Privacy::of(&filled, &words).hide_in(Diagnostic::error(message).help(help), &path);
        Err(document.error(filled.written_at(root.locate(&path)), error))
    };
    let top = |key| Path::default().key(key);
    if let Some(name) = stack["provider"]["name"].as_str().filter(|name| !["openfaas", "faas"].contains(name)) {
        return vec![refuse(top("provider").key("name"), format!("unknown provider `{name}`"), "write `openfaas`")];
    }
    if let Some(version) = stack["version"].as_str().filter(|version| !["1.0", "1"].contains(version)) {
        return vec![refuse(top("version"), format!("unknown stack version `{version}`"), "write `1.0`")];
    }
    let Some(entries) = stack["functions"].as_object() else {
        return vec![refuse(top("functions"), "`functions` is no map".into(), "give each function under its name")];
    };
    let mut unset = unset_variables(&filled, &words);
    let mut private = privacy_of_each(&filled, &words);
    let functions = entries.iter().map(|(name, entry)| {
        let mut diagnostics = unset.remove(name).unwrap_or_default();
        let function = function(name, entry, &typed["functions"][name], &document.file.name, &mut diagnostics);
        let privacy = private.remove(name).unwrap_or_default();
        let origin = StackEntry { path: top("functions").key(name), filled: filled.clone(), privacy };
        Ok(document.manifest(&function, Origin::Stack(origin.into()), diagnostics))
    });
    functions.collect()
}

/// The name of the function that a word is in, and the word's path from there.
fn within_function<'a>(filled: &Filled, word: &'a Word<'_>) -> Option<(String, &'a [Segment])> {
    let [Segment::Key(top), Segment::Key(name), rest @ ..] = &word.path.0[..] else { return None };
    (top == "functions").then(|| (filled.without_stand_ins(name), rest))
}

fn privacy_of_each(filled: &Filled, words: &[Word<'_>]) -> HashMap<String, Privacy> {
    let mut all: HashMap<_, Privacy> = HashMap::new();
    for word in words {
        if let Some((name, _)) = within_function(filled, word) {
            all.entry(name).or_default().add(filled, word);
        }
    }
    all
}

/// For each function, a warning for each variable that it needs and that is not set. Those for its build do not count.
fn unset_variables(filled: &Filled, words: &[Word<'_>]) -> HashMap<String, Vec<Diagnostic>> {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for (variable, word) in filled.unset(words) {
        let Some((name, within)) = within_function(filled, word) else { continue };
        let field = match within {
            [Segment::Key(key), rest @ ..] => {
                let mut used = COPIED.into_iter().chain(["namespace", "environment_file"].map(|key| (key, key)));
                let Some((_, field)) = used.find(|(used, _)| used == key) else { continue };
                Path([&Path::default().key("spec").key(field).0, rest].concat()).to_string()
            }
            _ => "metadata.name".into(),
        };
        let warning = Diagnostic::warning(format!("the variable `{variable}` is not set, so it is taken as empty"));
        let help = format!("set it, or write `${{{variable}:-}}` if that is meant");
        all.entry(name).or_default().push(warning.at(field).help(help));
    }
    all
}

fn function(name: &str, entry: &Value, typed: &Value, file: &str, diagnostics: &mut Vec<Diagnostic>) -> Value {
    let mut spec = json!({"name": name});
    for (key, value) in entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match COPIED.iter().find(|(copied, _)| copied == key) {
            Some((_, field @ "readOnlyRootFilesystem")) => spec[field] = typed[key].clone(),
            Some((_, field)) => spec[field] = value.clone(),
            None if OTHERS.contains(&key.as_str()) => {}
            None => {
                let help = suggestion(key, COPIED.iter().map(|(key, _)| *key).chain(OTHERS));
                diagnostics.push(
                    Diagnostic::warning(format!("unknown key `{key}` is ignored"))
                        .at(fnsmith_sdk::field("spec", key))
                        .help(help),
                );
            }
        }
    }
    let files = &entry["environment_file"];
    for path in if files.is_string() { std::slice::from_ref(files) } else { items(files) } {
        match environment_file(text(path), file) {
            Ok(variables) if spec["environment"].is_null() => spec["environment"] = variables.into(),
            Ok(variables) => {
                spec["environment"].as_object_mut().into_iter().for_each(|all| all.extend(variables.clone()))
            }
            Err(error) => diagnostics.push(error.at("spec.environment_file")),
        }
    }
    for (field, map) in
        spec.as_object_mut().into_iter().flatten().filter_map(|(field, value)| Some((field, value.as_object_mut()?)))
    {
        map.values_mut().filter(|value| value.is_null()).for_each(|value| *value = json!(""));
        map.retain(|key, _| {
            let kept = !["limits", "requests"].contains(&field.as_str()) || key == "cpu" || key == "memory";
            if !kept {
                let warning =
                    Diagnostic::warning(format!("`{key}` is ignored: a Function has only `cpu` and `memory`"));
                diagnostics.push(
                    warning
                        .at(fnsmith_sdk::field(&format!("spec.{field}"), key))
                        .help("use a Profile or a `patch` plugin"),
                );
            }
            kept
        });
    }
    if let Some(image) = spec["image"]
        .as_str()
        .filter(|image| image.rsplit('/').next().is_some_and(|last| !last.is_empty() && !last.contains(':')))
    {
        spec["image"] = json!(format!("{image}:latest"));
    }
    let mut metadata = json!({"name": name});
    if !entry["namespace"].is_null() {
        metadata["namespace"] = entry["namespace"].clone();
    }
    json!({"apiVersion": "openfaas.com/v1", "kind": "Function", "metadata": metadata, "spec": spec})
}

/// faas-cli looks in the working directory. Beside the stack file is the second choice.
fn environment_file(path: &str, stack_file: &str) -> Result<serde_json::Map<String, Value>, Diagnostic> {
    let beside = std::path::Path::new(stack_file).with_file_name(path);
    let given = std::path::Path::new(".").join(path);
    let file = TextFile::read(if !given.exists() && beside.exists() { &beside } else { &given })?;
    let invalid =
        |cause: String| Diagnostic::error(format!("{path}{cause}")).help("it must be YAML with an `environment` map");
    let root = yaml::read(&file.text)
        .map_err(|error| invalid(format!(":{}: {}", file.line_number(error.span.start), error.message)))?;
    match root.map(|root| root.to_text_value()).as_ref().and_then(|root| root.get("environment")) {
        Some(Value::Object(variables)) => Ok(variables.clone()),
        Some(Value::Null) => Ok(serde_json::Map::new()),
        _ => Err(invalid(" has no `environment`".into())),
    }
}
