//! `--plugins`: plugins from ConfigMap files and project folders.

use std::{path::PathBuf, sync::Arc};

use fnsmith_operator::oci::pull_as_user;
use fnsmith_pipeline::{Host, PLUGIN_LABEL, Pipeline, PluginSet, SETTINGS_KEY, Source};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use crate::{
    cli::Exit,
    input::{self, Locator},
    message::{Message, Reporter},
    options::cache_dir,
    project::Project,
};

pub(crate) fn is_plugin(object: &Value) -> bool {
    object["kind"] == "ConfigMap" && object["metadata"]["labels"][PLUGIN_LABEL] == "true"
}

/// `base`, with `top` added or put in place of plugins of the same name.
pub(crate) fn overlaid(mut base: Vec<Source>, top: Vec<Source>) -> Vec<Source> {
    base.retain(|source| top.iter().all(|other| other.name != source.name));
    base.extend(top);
    base
}

pub(crate) fn resolve(sources: Vec<Source>, host: &Host) -> PluginSet {
    PluginSet::resolve(sources, &pull_as_user(cache_dir(), host.sandbox.limits().module))
}

/// Reads the plugins at `paths`. What cannot be read is reported.
pub(crate) fn read(paths: &[PathBuf], host: &Host, reporter: &mut Reporter) -> Vec<Source> {
    let mut sources: Vec<Source> = Vec::new();
    let mut report = |message: Message| reporter.report(&message, Exit::Unusable);
    for path in paths {
        if let Some(built) = Project::find(path).transpose().map(|project| project?.source()) {
            built
                .map(|source| sources.push(source))
                .unwrap_or_else(|error| report(Message::error(format!("{error:#}"))));
            continue;
        }
        let (files, errors) = input::read_paths(std::slice::from_ref(path));
        let (objects, messages) = input::parse(&files);
        let was_read = errors.is_empty() && !messages.iter().any(Message::is_error);
        errors.into_iter().map(Message::from).chain(messages).for_each(&mut report);
        let mut locator = Locator::default();
        let mut found = false;
        for object in objects.iter().filter(|object| object.id.kind == "ConfigMap") {
            let config_map = object.value();
            let mut diagnostics = object.diagnostics.clone();
            if is_plugin(&config_map) {
                sources.push(Source::from_config_map(&config_map, host.sandbox.limits().module));
            } else if config_map["data"].get(SETTINGS_KEY).or(config_map.get("binaryData")).is_some() {
                let error = Diagnostic::error(format!("the operator would ignore the ConfigMap `{}`", object.id.name));
                diagnostics.push(error.help(format!("give it the label `{PLUGIN_LABEL}: \"true\"`")));
            } else {
                continue;
            }
            found = true;
            diagnostics.into_iter().for_each(|diagnostic| report(locator.place(object, diagnostic.into())));
        }
        if !found && was_read && (!path.is_dir() || !files.is_empty()) {
            let error = Diagnostic::error(format!("{} holds no plugin", path.display()));
            report(
                error
                    .help(format!(
                        "give a ConfigMap with the label `{PLUGIN_LABEL}: \"true\"`, or a plugin's project folder"
                    ))
                    .into(),
            );
        }
    }
    for (index, source) in sources.iter().enumerate() {
        if sources[..index].iter().any(|earlier| earlier.name == source.name) {
            report(
                Diagnostic::error(format!("two plugins are named `{}`", source.name))
                    .help("rename or remove one")
                    .into(),
            );
        }
    }
    sources
}

/// The pipeline of `sources`, unless they or anything before them failed: a step is never skipped.
pub(crate) fn pipeline(sources: Vec<Source>, host: &Arc<Host>, reporter: &mut Reporter) -> Option<Pipeline> {
    let pipeline = Pipeline::new(host.clone(), resolve(sources, host));
    for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
        match loaded {
            Ok(loaded) => reporter.log("at load", &entry.name, &loaded.log),
            Err(fault) => reporter.report(&Message::from(fault), Exit::Unusable),
        }
    }
    (reporter.exit < Exit::Unusable).then_some(pipeline)
}
