//! `fnsmith plugin capture`: from the cluster to a test case.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{Object, ObjectRef, yaml};
use fnsmith_pipeline::{
    Entry, PACKED_MODULE_KEY, PLUGIN_LABEL, Pipeline, Rendered, Resolver, SETTINGS_KEY, for_plugins, gzip,
};
use fnsmith_sandbox::Answer;
use fnsmith_sdk::Diagnostic;
use serde_json::{Value, json};

use super::case::{INPUT, KINDS, Mode, PLUGINS, check};
use crate::{
    exit::Exit,
    input::{
        census::Census,
        lookups::ABSENT_ANNOTATION,
        placement::{Placed, Placements, StandIn},
        plugins,
        site::Site,
    },
    options::{ClusterOptions, HostOptions},
    output::{message::Message, reporter::Reporter},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  fnsmith plugin capture echo -n openfaas-fn && fnsmith plugin test tests/echo")]
pub(crate) struct Args {
    /// NAME or NAMESPACE/NAME
    function: String,
    /// The Function's namespace [default: wherever it is]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Take the object of this kind, such as HTTPTrigger, if several have the name [default: the Function]
    #[arg(long)]
    kind: Option<String>,
    /// Where the plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith")]
    operator_namespace: String,
    /// The case's folder [default: tests/NAME]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let site = Site::connect(&args.cluster, &args.operator_namespace, &args.host)?;
    let Site { remote, installation, host, .. } = &site;
    let present = Arc::new(Pipeline::new(host.clone(), plugins::resolve(site.plugins(), host)));
    let function = Census::one(remote, &present, &args.function, args.namespace.as_deref(), args.kind.as_deref())?;
    let dir = args.to.clone().unwrap_or_else(|| PathBuf::from("tests").join(function.name()));
    ensure!(!dir.join(INPUT).exists(), "{} holds a case already; pass --to with another folder", dir.display());

    let placements = Placements::read(&site, &present, site.lookups(), StandIn::AtRest);
    let children = placements.children_if_needed([&function].into_iter())?;
    let placed = placements.place(&function, children.of(&function));
    if let Some(refusal) = placed.rendered.resources.iter().find_map(|child| children.why_unlisted(&child.id())) {
        bail!("a rollout is under way, and the Function's revision cannot be told without its children: {refusal}");
    }
    installation.doubt().iter().chain(&placements.warnings).for_each(|warning| Message::from(warning.clone()).print());
    let is_on_present = Arc::ptr_eq(&placed.revision.pipeline, &present);
    if is_on_present && plugins::pipeline(site.plugins(), host, &mut Reporter::default()).is_none() {
        return Ok(Exit::Unusable);
    }
    if let Some(why) = placements.lookups.refusal(&placed.rendered) {
        bail!(why);
    }
    if let Some(cause) = lacks_kind(&placed.rendered).filter(|_| installation.identity_for(&function).is_none()) {
        bail!("no operator says which kinds it allows for this Function, so this may not be its result: {cause}");
    }

    let config_maps = match is_on_present {
        true => installation.config_maps.iter().cloned().map(for_plugins).collect(),
        false => saved_plugins(&placed.revision.pipeline, &installation.namespace)?,
    };
    let kinds: String = site.further_kinds(&function).iter().map(|kind| format!("{kind}\n")).collect();
    let stream = |documents: &[Value]| documents.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n");
    let input = input(&site, &placements, &placed, &function)?;
    for (file, text) in [(INPUT, stream(&input)), (PLUGINS, stream(&config_maps)), (KINDS, kinds)] {
        if !text.is_empty() {
            let written = fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join(file), text));
            written.with_context(|| format!("cannot write in {}", dir.display()))?;
        }
    }
    Ok(if check(&dir, &Default::default(), host, Mode::Capture)? { Exit::Done } else { Exit::Refused })
}

/// The refusal, if it is for a kind that is not allowed.
fn lacks_kind(rendered: &Rendered) -> Option<String> {
    rendered.refusal().map(|cause| cause.message).filter(|message| message.contains("`--allow-kind "))
}

/// The Function, and what its plugins were answered.
fn input(site: &Site, placements: &Placements<'_>, placed: &Placed, function: &Value) -> anyhow::Result<Vec<Value>> {
    let view = site.view(function, &placements.lookups, &placed.pins);
    let mut input = vec![for_plugins(function.clone())];
    for wanted in &placed.rendered.lookups {
        match view.resolve(wanted) {
            Answer::Found(json) => input.push(without_revision(serde_json::from_str(&json)?)),
            Answer::Absent => input.push(absent(wanted)),
            Answer::Denied(why) => Message::from(Diagnostic::warning(why)).print(),
            // So is whatever is not among the inputs.
            Answer::Unknown => {}
        }
    }
    Ok(input)
}

fn absent(object: &ObjectRef) -> Value {
    let metadata =
        json!({"name": object.name, "namespace": object.namespace, "annotations": {ABSENT_ANNOTATION: "true"}});
    json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": metadata})
}

/// ConfigMaps that give the user's plugins of a saved revision.
fn saved_plugins(revision: &Pipeline, namespace: &str) -> anyhow::Result<Vec<Value>> {
    let config_map = |entry: &Entry| {
        let mut settings = json!(entry.settings);
        for pointer in ["/match", ""] {
            let map = settings.pointer_mut(pointer).and_then(Value::as_object_mut);
            map.into_iter().for_each(|map| map.retain(|_, value| !value.is_null() && *value != json!({})));
        }
        let mut config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": entry.name, "namespace": namespace, "labels": {PLUGIN_LABEL: "true"}},
            "data": {SETTINGS_KEY: yaml::to_string(&settings)},
        });
        if let (None, Ok(module)) = (&entry.settings.module, &entry.module) {
            config_map["binaryData"][PACKED_MODULE_KEY] = BASE64_STANDARD.encode(gzip(module)?).into();
        }
        Ok(config_map)
    };
    revision.entries().filter(|entry| !entry.is_default).map(config_map).collect()
}

/// A Secret's revision is no field of the object.
fn without_revision(mut object: Value) -> Value {
    if object.id().is_secret() {
        fnsmith_sdk::merge(&mut object, &json!({"revision": null}));
    }
    object
}
