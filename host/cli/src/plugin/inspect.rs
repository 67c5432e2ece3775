//! `fnsmith plugin inspect` and `fnsmith plugin list`.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, anyhow};
use fnsmith_pipeline::{Loaded, Pipeline, PluginSet, Source, printable, yaml};
use fnsmith_sandbox::sha256;
use serde_json::{Value, json};

use crate::{
    cli::{Exit, print},
    message::{Message, Reporter},
    options::{ClusterOptions, HostOptions},
    plugins,
    remote::Remote,
    render::Output,
};

#[derive(clap::Args)]
pub(crate) struct InspectArgs {
    /// A project folder, a .wasm file, a ConfigMap file, builtin:NAME or oci://REF@sha256:...
    #[arg(default_value = ".")]
    plugin: String,
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn inspect(args: &InspectArgs) -> anyhow::Result<Exit> {
    let (host, mut reporter) = (args.host.start(None)?, Reporter::default());
    let (name, limit) = (args.plugin.clone(), host.sandbox.limits().module);
    let sources = if name.starts_with("builtin:") || name.starts_with("oci://") {
        vec![Source { settings: json!({"module": name}).to_string(), name, module: Ok(None) }]
    } else if name.ends_with(".wasm") || name.ends_with(".wasm.gz") {
        let bytes = fs::read(&name).with_context(|| format!("cannot read {name}"))?;
        let bytes = if name.ends_with(".gz") {
            fnsmith_pipeline::gunzip(&bytes, limit).map_err(|cause| anyhow!("{name} {cause}"))?
        } else {
            bytes
        };
        vec![Source { name, settings: String::new(), module: Ok(Some(Arc::new(bytes.into()))) }]
    } else {
        plugins::read(&[name.into()], &host, &mut reporter)
    };
    let mut documents = Vec::new();
    for entry in plugins::resolve(sources, &host).0.iter().filter(|entry| !entry.is_default) {
        let bytes = entry.module.as_ref().map_err(|fault| anyhow!("{fault}"))?;
        let (_, description) = Loaded::describe(&host.sandbox, bytes)
            .map_err(|error| anyhow!("the module of `{}` {error}", entry.name))?;
        let mut document = json!(description);
        document["digest"] = format!("sha256:{}", sha256(bytes)).into();
        document["size"] = bytes.len().into();
        documents.push(if args.output == Output::Json {
            format!("{document:#}\n")
        } else {
            yaml::to_string(&document)
        });
    }
    print(&documents.join(if args.output == Output::Json { "" } else { "---\n" }))?;
    Ok(reporter.exit)
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Plugin ConfigMaps, a folder of them, or a plugin's project folder
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// Start from the cluster's plugins. --kubeconfig and --context imply it
    #[arg(long)]
    cluster: bool,
    /// The operator's namespace
    #[arg(short, long, value_name = "NS", default_value = "fnsmith")]
    namespace: String,
    /// [default: a table]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    access: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn list(args: &ListArgs) -> anyhow::Result<Exit> {
    let (host, mut reporter) = (args.host.start(None)?, Reporter::default());
    let is_remote = args.cluster || args.access.kubeconfig.is_some() || args.access.context.is_some();
    let installed =
        if is_remote { Remote::connect(&args.access, &host)?.plugins(&args.namespace)? } else { Vec::new() };
    let sources = plugins::overlaid(installed, plugins::read(&args.plugins, &host, &mut reporter));
    let set: PluginSet = plugins::resolve(sources, &host);
    let pipeline = Pipeline::new(host, set);
    let mut steps = pipeline.load_steps(|_| true);
    steps.sort_by_key(|(_, loaded)| loaded.ok().map(|loaded| loaded.description.role));
    let mut rows = Vec::new();
    for (entry, loaded) in steps {
        let matching = |entry: &fnsmith_pipeline::Entry| entry.settings.matching.to_string();
        let mut replacements = pipeline
            .entries()
            .filter(|other| entry.is_default && other.settings.replaces.as_ref() == Some(&entry.name));
        if replacements.any(|other| matching(other).is_empty()) {
            continue;
        }
        loaded.inspect_err(|fault| reporter.report(&Message::from(*fault), Exit::Refused)).ok();
        let digest = || entry.module.as_ref().map(|bytes| format!("sha256:{}", &sha256(bytes)[..12])).ok();
        rows.push(json!({
            "name": entry.name,
            "role": loaded.map_or(json!("invalid"), |loaded| json!(loaded.description.role)),
            "order": entry.order(),
            "module": entry.settings.module.clone().or_else(digest),
            "replaces": entry.settings.replaces,
            "match": matching(entry),
        }));
    }
    print(&match args.output {
        Some(Output::Json) => format!("{:#}\n", Value::from(rows)),
        Some(Output::Yaml) => yaml::to_string(&rows.into()),
        None => table(&["name", "role", "order", "module", "replaces", "match"], &rows),
    })?;
    Ok(reporter.exit)
}

fn table(columns: &[&str], rows: &[Value]) -> String {
    let cell = |value: &Value| match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        other => other.to_string(),
    };
    let head = columns.iter().map(|column| column.to_uppercase()).collect();
    let lines: Vec<Vec<String>> = [head]
        .into_iter()
        .chain(rows.iter().map(|row| columns.iter().map(|column| cell(&row[column])).collect()))
        .collect();
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0) + 2;
    let line = |cells: &Vec<String>| {
        cells.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect::<String>()
    };
    lines.iter().map(|cells| format!("{}\n", line(cells).trim_end())).collect()
}
