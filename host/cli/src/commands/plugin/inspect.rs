//! `fnsmith plugin inspect`.

use std::fs;

use anyhow::{Context, anyhow};
use fnsmith_object::sha256;
use fnsmith_pipeline::{Loaded, ModuleName, Pipeline, Source};
use serde_json::json;

use crate::{
    exit::Exit,
    input::plugins,
    options::HostOptions,
    output::{console::print, format::Output, reporter::Reporter},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A project folder, a .wasm file, a ConfigMap file, builtin:NAME or oci://REF@sha256:...
    #[arg(default_value = ".")]
    plugin: String,
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (host, mut reporter) = (args.host.start(None)?, Reporter::default());
    let (name, limit) = (args.plugin.clone(), host.sandbox.limits().module);
    let sources = if ModuleName::parse(&name).is_some() {
        vec![Source::new(name.clone(), json!({"module": name}).to_string(), None)]
    } else if name.ends_with(".wasm") || name.ends_with(".wasm.gz") {
        let bytes = fs::read(&name).with_context(|| format!("cannot read {name}"))?;
        let bytes = if name.ends_with(".gz") {
            fnsmith_pipeline::gunzip(&bytes, limit).map_err(|cause| anyhow!("{name} {cause}"))?
        } else {
            bytes
        };
        vec![Source::new(name, String::new(), Some(bytes))]
    } else {
        plugins::read(&[name.into()], &host, &mut reporter).sources
    };
    let mut documents = Vec::new();
    let pipeline = Pipeline::new(host.clone(), plugins::resolve(sources, &host));
    for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
        let bytes = entry.module.as_ref().map_err(|fault| anyhow!("{fault}"))?;
        // With a config that it takes, it may say more. Without one, it still has its own description.
        let mut document = match loaded {
            Ok(loaded) => json!(loaded.description),
            Err(_) => {
                let (_, description) = Loaded::describe(&host.sandbox, bytes)
                    .map_err(|error| anyhow!("the module of `{}` {error}", entry.name))?;
                json!(description)
            }
        };
        document["digest"] = format!("sha256:{}", sha256(bytes)).into();
        document["size"] = bytes.len().into();
        documents.push(args.output.write(&document));
    }
    print(&documents.join(if args.output == Output::Json { "" } else { "---\n" }))?;
    Ok(reporter.exit)
}
