//! `fnsmith diff`: what the operator would do, found by server-side dry run.

mod forecast;
mod report;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use fnsmith_pipeline::{Resolver, for_plugins, identity::ObjectRef};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde_json::Value;

use self::forecast::{Forecast, Forecaster};
use crate::{
    cli::{Exit, print},
    fleet::Fleet,
    input::{Locator, Lookups},
    message::Reporter,
    options::{self, ClusterOptions, HostOptions},
    plugins,
    remote::Remote,
    render::read_inputs,
};

/// More than this, and the API server gets slower, not faster.
const REQUESTS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith diff function.yaml               what applying this Function will do
  fnsmith diff --plugins tolerations.yaml  what this plugin will do to the fleet
  fnsmith diff                             what starting the operator will do, as in a takeover

Exit codes, as for kubectl diff: 0 no changes; 1 changes; 2 a Function would be refused, or diff failed.")]
pub(crate) struct Args {
    /// Functions, and what they look up [default: every Function in the cluster]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Plugins to lay over the cluster's own, by name
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// For files, the namespace of Functions that name none; else the only one to look at
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    /// Look only at the cluster's Functions whose labels match
    #[arg(short = 'l', long, conflicts_with = "paths")]
    selector: Option<String>,
    /// Where the plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith")]
    operator_namespace: String,
    /// As the operator's --editor
    #[arg(long, value_name = "MANAGER", value_delimiter = ',')]
    editor: Vec<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (host, mut reporter) = (args.host.start(None)?, Reporter::default());
    let remote = Remote::connect(&args.cluster, &host)?;
    let sources = plugins::overlaid(
        remote.plugins(&args.operator_namespace)?,
        plugins::read(&args.plugins, &host, &mut reporter),
    );
    let Some(pipeline) = plugins::pipeline(sources, &host, &mut reporter) else { return Ok(Exit::Unusable) };
    let objects = read_inputs(&args.paths, &mut reporter);
    let fleet = Fleet::new(&pipeline, &objects, args.namespace.as_deref());

    // With only lookups among the files, such as a changed Profile, the question is about the fleet.
    let mut functions: Vec<Value> = Vec::new();
    let mut locator = Locator::default();
    for object in &objects {
        object
            .diagnostics
            .iter()
            .for_each(|diagnostic| reporter.report(&locator.place(object, diagnostic.clone().into()), Exit::Unusable));
    }
    if fleet.functions.is_empty() && reporter.exit == Exit::Done {
        functions =
            remote.functions(&pipeline, args.namespace.as_deref().unwrap_or_default(), args.selector.as_deref())?;
    }
    for object in fleet.functions.iter().filter(|object| object.is_sound()) {
        let mut function = fleet.function(object);
        let live = remote.wait(remote.api.object(&ObjectRef::of(&function)))?.unwrap_or_default();
        // As `kubectl apply` would leave it: its uid stays, and so do annotations that were set by hand.
        for annotations in [&live["metadata"]["annotations"], &object.value()["metadata"]["annotations"]]
            .into_iter()
            .filter(|found| found.is_object())
        {
            fnsmith_sdk::merge(&mut function["metadata"]["annotations"], annotations);
        }
        function["metadata"]["uid"] = live["metadata"]["uid"].as_str().unwrap_or("new").into();
        functions.push(function);
    }

    let mut children = HashMap::new();
    for namespace in
        functions.iter().map(|function| ObjectRef::of(function).namespace).collect::<std::collections::BTreeSet<_>>()
    {
        children.extend(forecast::managed_children(&remote, &host.allowed, &namespace)?);
    }
    let forecaster = Forecaster { remote: &remote, editors: crate::operator::editors(&args.editor), children };
    let resolver: Arc<dyn Resolver> = Arc::new(remote.lookups(Some(Lookups::new(fleet.others.iter().copied()))));
    let progress = ProgressBar::new(functions.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} Functions, {eta} left")?);
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(REQUESTS_AT_ONCE)
        .stack_size(host.sandbox.limits().thread_stack())
        .build()?;
    let forecasts: anyhow::Result<Vec<(ObjectRef, Forecast)>> = threads.install(|| {
        let each = functions.par_iter().map(|function| {
            let forecast = forecaster.of(function, &pipeline.render(&for_plugins(function.clone()), &resolver))?;
            progress.inc(1);
            Ok((ObjectRef::of(function), forecast))
        });
        each.collect()
    });
    progress.finish_and_clear();
    let (text, exit) = report::write(&forecasts?);
    print(&text)?;
    Ok(exit.max(reporter.exit))
}
