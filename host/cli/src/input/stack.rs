//! faas-cli's `stack.yml`, turned into the Functions that it describes.

use std::{collections::HashMap, sync::Arc};

use fnsmith_object::{
    items,
    path::{Path, Segment},
    suggestion, text, yaml,
};
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use super::{
    document::{Document, Read},
    manifest::Origin,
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
        Err(yaml::Error { message, help, span }) => {
            let error = yaml::Error { message: filled.hide(&message), help, span: filled.written_at(span) };
            return vec![Err(document.syntax_error(error))];
        }
    };
    let (stack, typed) = (filled.complete(root.to_text_value()), filled.complete(root.to_value()));
    let refuse = |path: Path, message: String, help: &str| {
        let error = filled.hide_in(Diagnostic::error(message).help(help));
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
    let mut unset = unset_variables(&filled);
    let functions = entries.iter().map(|(name, entry)| {
        let mut diagnostics = unset.remove(name).unwrap_or_default();
        let function = function(name, entry, &typed["functions"][name], &document.file.name, &mut diagnostics);
        Ok(document.manifest(&function, Origin::Stack(top("functions").key(name), filled.clone()), diagnostics))
    });
    functions.collect()
}

/// For each function, a warning for each variable that it needs and that is not set. Those for its build do not count.
fn unset_variables(filled: &Filled) -> HashMap<String, Vec<Diagnostic>> {
    let marked = filled.marking_unset().unwrap_or_default();
    let mut all = HashMap::new();
    for (name, entry) in marked["functions"].as_object().into_iter().flatten() {
        let mut places = vec![("metadata.name".to_owned(), name.clone())];
        let used = COPIED.into_iter().chain(["namespace", "environment_file"].map(|key| (key, key)));
        for (key, spec_field) in used {
            let field = fnsmith_sdk::field("spec", spec_field);
            let inner = |(inner, value): (&String, &Value)| {
                (fnsmith_sdk::field(&field, &filled.without_stand_ins(inner)), format!("{inner} {value}"))
            };
            match entry[key].as_object() {
                Some(map) => places.extend(map.iter().map(inner)),
                None => places.push((field, entry[key].to_string())),
            }
        }
        let mut warnings = Vec::new();
        for (field, text) in places {
            for variable in filled.unset_in(&text) {
                let warning =
                    Diagnostic::warning(format!("the variable `{variable}` is not set, so it is taken as empty"));
                warnings
                    .push(warning.at(&*field).help(format!("set it, or write `${{{variable}:-}}` if that is meant")));
            }
        }
        all.insert(filled.without_stand_ins(name), warnings);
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
