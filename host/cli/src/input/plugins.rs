//! `--plugins`: plugins from ConfigMap files, admission policies and project folders.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use fnsmith_object::ObjectRef;
use fnsmith_pipeline::{Host, PLUGIN_LABEL, Pipeline, PluginSet, SETTINGS_KEY, Source, is_plugin};
use fnsmith_registry::Puller;
use fnsmith_sdk::{Diagnostic, names};

use super::{
    admission::AdmissionFiles,
    locator::Locator,
    manifest::Manifest,
    parse::{Inputs, read_inputs},
};
use crate::{
    exit::Exit,
    options::cache_dir,
    output::{message::Message, reporter::Reporter},
    project::folder::Project,
};

#[derive(Clone, Default)]
pub(crate) struct Plugins {
    pub(crate) sources: Vec<Source>,
    /// What one of `sources` was made of.
    admission: AdmissionFiles,
    /// The ConfigMaps that the others were read from, if those were in files.
    config_maps: Vec<Manifest>,
}

impl Plugins {
    /// The plugin ConfigMaps among some manifests.
    pub(crate) fn among(manifests: &[Manifest], host: &Host) -> Self {
        let mut plugins = Self::default();
        let mut locator = Locator::default();
        for manifest in manifests.iter().filter(|manifest| manifest.id.kind == "ConfigMap") {
            let config_map = manifest.value();
            if is_plugin(&config_map) {
                let source = Source::from_config_map(&config_map, host.sandbox.limits().module);
                plugins.sources.push(Source { origin: locator.origin_of_settings(manifest).map(Arc::new), ..source });
                plugins.config_maps.push(manifest.clone());
            }
        }
        plugins
    }

    /// Reports each ConfigMap that the operator would never see, for its name or its namespace.
    pub(crate) fn check_places(&self, operator_namespace: &str, reporter: &mut Reporter) {
        let mut locator = Locator::default();
        for config_map in &self.config_maps {
            let ObjectRef { namespace, name, .. } = &config_map.id;
            if let Err(rule) = names::object_name(name) {
                let error = Diagnostic::error(format!("`{name}` cannot be the name of a ConfigMap")).help(rule);
                reporter.report(&locator.place(config_map, error.into()), Exit::Unusable);
            }
            if namespace.is_empty() || namespace == operator_namespace {
                continue;
            }
            let cause = format!(
                "the plugin `{name}` is in the namespace `{namespace}`, and the operator reads only `{operator_namespace}`"
            );
            let error = Diagnostic::error(cause)
                .at("metadata.namespace")
                .help(format!("write `{operator_namespace}`, or pass the right --operator-namespace"));
            reporter.report(&locator.place(config_map, error.into()), Exit::Unusable);
        }
    }
}

impl From<Vec<Source>> for Plugins {
    fn from(sources: Vec<Source>) -> Self {
        Self { sources, ..Self::default() }
    }
}

/// `base`, with `top` added or put in place of plugins of the same name.
pub(crate) fn overlaid(base: impl Into<Plugins>, top: Plugins) -> Plugins {
    let Plugins { mut sources, admission, mut config_maps } = base.into();
    config_maps.retain(|config_map| top.sources.iter().all(|other| other.name != config_map.id.name));
    config_maps.extend(top.config_maps);
    sources.retain(|source| top.sources.iter().all(|other| other.name != source.name));
    sources.extend(top.sources);
    Plugins { sources, admission: if top.admission.is_empty() { admission } else { top.admission }, config_maps }
}

pub(crate) fn resolve(sources: Vec<Source>, host: &Host) -> PluginSet {
    let puller = Puller::new(cache_dir().as_deref(), host);
    PluginSet::resolve(host, sources, &|reference, _| puller.pull_as_user(reference))
}

/// Reads the plugins at `paths`. What cannot be read is reported.
pub(crate) fn read(paths: &[PathBuf], host: &Host, reporter: &mut Reporter) -> Plugins {
    let mut sources = Vec::new();
    let mut files = Vec::new();
    for path in paths {
        match build_project(path) {
            Ok(Some(source)) => sources.push(source),
            Ok(None) => files.push((path, read_inputs(std::slice::from_ref(path)))),
            Err(error) => reporter.report(&Message::error(format!("{error:#}")), Exit::Unusable),
        }
    }
    // A policy's bindings and params may be at other paths.
    let admission = AdmissionFiles::among(files.iter().flat_map(|(_, inputs)| &inputs.manifests));
    let mut config_maps = Vec::new();
    for (path, inputs) in files {
        let found = Plugins::among(&inputs.manifests, host);
        check_inputs(path, inputs, &admission, reporter);
        sources.extend(found.sources);
        config_maps.extend(found.config_maps);
    }
    sources.extend(admission.source());
    for (index, source) in sources.iter().enumerate() {
        if sources[..index].iter().any(|earlier| earlier.name == source.name) {
            let error = Diagnostic::error(format!("two plugins are named `{}`", source.name));
            reporter.report(&error.help("rename or remove one").into(), Exit::Unusable);
        }
    }
    Plugins { sources, admission, config_maps }
}

/// `None` if `path` is no project.
fn build_project(path: &Path) -> anyhow::Result<Option<Source>> {
    Project::find(path)?.map(|project| project.source()).transpose()
}

/// Reports what is wrong with the files at one path.
fn check_inputs(path: &Path, inputs: Inputs, admission: &AdmissionFiles, reporter: &mut Reporter) {
    let Inputs { manifests, mut messages, has_files } = inputs;
    let mut has_plugins = false;
    let mut locator = Locator::default();
    for manifest in manifests.iter().filter(|manifest| manifest.id.kind == "ConfigMap" || admission.has(manifest)) {
        let config_map = manifest.value();
        let mut diagnostics = manifest.diagnostics.clone();
        if is_plugin(&config_map) || admission.has(manifest) {
            has_plugins = true;
        } else if config_map["data"].get(SETTINGS_KEY).or(config_map.get("binaryData")).is_some() {
            let error = Diagnostic::error(format!("the operator would ignore the ConfigMap `{}`", manifest.id.name));
            diagnostics.push(error.help(format!("give it the label `{PLUGIN_LABEL}: \"true\"`")));
        } else {
            continue;
        }
        messages.extend(diagnostics.into_iter().map(|diagnostic| locator.place(manifest, diagnostic.into())));
    }
    let is_empty_folder = path.is_dir() && !has_files;
    if !has_plugins && !is_empty_folder && !messages.iter().any(Message::is_error) {
        let help = format!(
            "give a ConfigMap with the label `{PLUGIN_LABEL}: \"true\"`, a ValidatingAdmissionPolicy, or a plugin's project folder"
        );
        messages.push(Diagnostic::error(format!("{} holds no plugin", path.display())).help(help).into());
    }
    for message in &messages {
        reporter.report(message, Exit::Unusable);
    }
}

/// The pipeline of `plugins`, unless they or anything before them failed: a step is never skipped.
pub(crate) fn pipeline(plugins: impl Into<Plugins>, host: &Arc<Host>, reporter: &mut Reporter) -> Option<Pipeline> {
    let Plugins { sources, admission, .. } = plugins.into();
    let pipeline = Pipeline::new(host.clone(), resolve(sources, host));
    for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
        match loaded {
            Ok(loaded) => reporter.log("at load", &entry.name, &loaded.log),
            Err(fault) => reporter.report(&admission.placed(fault).unwrap_or_else(|| fault.into()), Exit::Unusable),
        }
    }
    for doubt in pipeline.doubts() {
        reporter.report(&admission.placed(&doubt.0).unwrap_or_else(|| Message::from(&doubt)), Exit::Unusable);
    }
    (reporter.exit < Exit::Unusable).then_some(pipeline)
}
