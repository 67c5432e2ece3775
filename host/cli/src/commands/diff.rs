//! `fnsmith diff`: what the operator would do, found by server-side dry run.

pub(super) mod outlook;
mod report;

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::Context;
use fnsmith_object::{Object, ObjectRef};
use fnsmith_pipeline::{Host, Pipeline, Resolver, for_plugins};
use fnsmith_plan::rollout::{LookupRollout, Phase};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use self::outlook::{Forecaster, FunctionOutlook, Outlook};
use crate::{
    exit::Exit,
    input::{
        census::{self, Census},
        fleet::Fleet,
        installed::drop_ignored_overrides,
        locator::Locator,
        manifest::Manifest,
        parse::read_manifests,
        plugins,
        remote::{Remote, RemoteLookups, for_each_function},
        rollouts,
    },
    options::{self, ClusterOptions, HostOptions},
    output::{console::print, message::Message, reporter::Reporter},
};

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
    let host = args.host.start(None)?;
    let mut reporter = Reporter::default();
    let remote = Remote::connect(&args.cluster, &host)?;
    let installed = remote.plugins(&args.operator_namespace)?;
    let sources = plugins::overlaid(installed, plugins::read(&args.plugins, &host, &mut reporter));
    let Some(pipeline) = plugins::pipeline(sources, &host, &mut reporter) else { return Ok(Exit::Unusable) };
    let manifests = read_manifests(&args.paths, &mut reporter);
    let mut locator = Locator::default();
    for manifest in &manifests {
        for diagnostic in &manifest.diagnostics {
            reporter.report(&locator.place(manifest, diagnostic.clone().into()), Exit::Unusable);
        }
    }

    let fleet = Fleet::new(&pipeline, &manifests, args.namespace.as_deref());
    fleet.warn_of_unserved(&mut reporter);
    let (mut functions, mut warnings) = (Vec::new(), Vec::new());
    // With only lookups among the files, such as a changed Profile, the question is about the fleet.
    if fleet.functions.is_empty() && reporter.exit == Exit::Done {
        let (namespace, labels) = (args.namespace.as_deref().unwrap_or_default(), args.selector.as_deref());
        Census { functions, warnings } = Census::take(&remote, &pipeline, namespace, labels)?;
        warnings.extend(census::unserved(&remote, &pipeline, namespace, labels)?);
    }
    for manifest in fleet.functions.iter().filter(|manifest| manifest.is_sound()) {
        functions.push(as_applied(&remote, &fleet, manifest)?);
    }
    drop_ignored_overrides(&remote, &args.operator_namespace, &mut functions);

    let forecaster = Forecaster::new(&remote, &pipeline, &host.allowed, &args.editor, &functions)?;
    for (kind, error) in &forecaster.unlisted {
        warnings
            .push(Diagnostic::warning(format!("`{kind}` cannot be listed, so no deletion of one is shown: {error}")));
    }
    warnings.extend(census::left_out(&remote, &args.operator_namespace, &functions));
    let lookups = Arc::new(remote.lookups(Some(fleet.lookups())).with_key_from(&args.operator_namespace));
    let outlooks = forecast_all(&host, &pipeline, &lookups, &forecaster, functions)?;
    warnings.extend(held_lookups(&remote, &args.operator_namespace, &lookups));
    // A plugin may have gone on without the object, so that a change is shown which the operator would not make.
    warnings.extend(lookups.denials().into_iter().map(Diagnostic::warning));
    for warning in warnings {
        reporter.report(&Message::from(warning), Exit::Unusable);
    }
    let (text, exit) = report::of(&outlooks);
    print(&text)?;
    Ok(exit.max(reporter.exit))
}

/// A warning for each object that was read from the cluster, and that a rollout keeps from some Functions.
fn held_lookups(remote: &Remote, operator_namespace: &str, lookups: &RemoteLookups) -> Vec<Diagnostic> {
    // `rollout status` and `doctor` tell of a state that cannot be read.
    let rollouts = remote.wait(rollouts::all(&remote.api, operator_namespace)).unwrap_or_default();
    let changes = rollouts.iter().flat_map(|rollout| &rollout.state.lookups);
    let held = changes.filter(|change| change.state.phase != Phase::Complete && lookups.has_fetched(&change.object));
    let warning = |change: &LookupRollout| {
        let cause = format!(
            "this shows {} as it is, but Functions get that only by its rollout, whose phase is `{}`",
            change.name(),
            change.state.phase
        );
        Diagnostic::warning(cause).help("see `fnsmith rollout status`")
    };
    held.map(warning).collect()
}

/// The Function as `kubectl apply` would leave it: its uid stays, and so do annotations that were set by hand.
fn as_applied(remote: &Remote, fleet: &Fleet<'_>, manifest: &Manifest) -> anyhow::Result<Value> {
    let mut function = fleet.function(manifest);
    let id = function.id();
    let live = remote.wait(remote.api.object(&id)).with_context(|| format!("cannot read {id}"))?;
    for version in live.iter().chain([&manifest.value()]) {
        if version.annotations().is_object() {
            fnsmith_sdk::merge(&mut function["metadata"]["annotations"], version.annotations());
        }
    }
    function["metadata"]["uid"] = live.as_ref().map_or("new", Object::uid).into();
    Ok(function)
}

/// Level by level, since a part is judged as its maker would leave it.
fn forecast_all(
    host: &Host,
    pipeline: &Pipeline,
    lookups: &Arc<RemoteLookups>,
    forecaster: &Forecaster<'_>,
    functions: Vec<Value>,
) -> anyhow::Result<Vec<FunctionOutlook>> {
    let resolver: Arc<dyn Resolver> = lookups.clone();
    let forecast_one = |function: &Value| {
        let rendered = pipeline.render(&for_plugins(function.clone()), &resolver);
        let outlook =
            match lookups.failure(&rendered.lookups).map_or_else(|| forecaster.outlook(function, &rendered), Err) {
                Err(error) if error.is_server_error() => Outlook::Unanswered(error.to_string()),
                outlook => outlook?,
            };
        Ok(FunctionOutlook { function: function.id(), outlook })
    };
    let (mut outlooks, mut done) = (Vec::new(), HashSet::new());
    let mut waiting = functions;
    while !waiting.is_empty() {
        let mut level = take_topmost(&mut waiting);
        while !level.is_empty() {
            done.extend(level.iter().map(|function| function.id().key()));
            let mut found = for_each_function(host, &level, forecast_one)?;
            done.extend(found.iter().flat_map(|one| one.outlook.pruned()).map(ObjectRef::key));
            level = found.iter_mut().flat_map(|one| one.outlook.take_parts()).collect();
            level.retain(|part| !done.contains(&part.id().key()));
            outlooks.append(&mut found);
        }
        // A part whose maker is refused or suspended goes on as it is.
        waiting.retain(|function| !done.contains(&function.id().key()));
    }
    Ok(outlooks)
}

/// Takes the Functions whose maker is not among them, or all if each has one.
fn take_topmost(functions: &mut Vec<Value>) -> Vec<Value> {
    let uids: HashSet<_> = functions.iter().map(|function| function.uid().to_owned()).collect();
    let is_topmost = |function: &mut Value| function.controller().is_none_or(|maker| !uids.contains(maker.uid));
    let topmost: Vec<_> = functions.extract_if(.., is_topmost).collect();
    if topmost.is_empty() { std::mem::take(functions) } else { topmost }
}
