//! `fnsmith diff`: what the operator would do, found by server-side dry run.
//!
//! ```text
//! files, --plugins -> proposal -> scope -> judge, with the forecaster -> outlooks -> pods -> report
//! ```

mod caveats;
mod entries;
pub(super) mod forecaster;
mod judge;
mod markdown;
mod metadata;
pub(super) mod outlook;
mod pods;
mod proposal;
mod report;
mod scope;
mod sections;
mod stages;
mod subject;
pub(crate) mod swaps;
mod tally;
mod together;

use std::{collections::HashMap, path::PathBuf};

use fnsmith_object::Object;

use self::{
    forecaster::Forecaster,
    judge::Judge,
    outlook::FunctionOutlook,
    proposal::{ProposedObjects, ProposedPlugins},
    report::{Found, Report},
    scope::Scope,
    stages::ProposedStages,
    swaps::Swaps,
    tally::Tally,
};
use crate::{
    exit::Exit,
    input::{
        children::Children,
        fleet::Fleet,
        locator::Locator,
        manifest::Manifest,
        parse::read_manifests,
        placement::{Placements, StandIn},
        site::Site,
    },
    options::{self, ClusterOptions, HostOptions},
    output::{console::print, format::Output, message::Message, reporter::Reporter},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith diff function.yaml               what applying this Function will do
  fnsmith diff --plugins tolerations.yaml  what this plugin will do to the fleet
  fnsmith diff                             what starting the operator will do, as in a takeover
  fnsmith diff functions/ --plugins plugins/ --prune -o markdown
                                           what a repository will do, as a comment

Exit codes, as for kubectl diff: 0 no changes; 1 changes; 2 a Function or its pods would be refused, or diff failed.")]
pub(crate) struct Args {
    /// Functions, what they look up, and plugins [default: every Function in the cluster]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Plugins to lay over the cluster's own, by name
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// Take those as the whole set, so that the others are deleted, and look at the cluster's Functions too
    #[arg(long)]
    prune: bool,
    /// For files, the namespace of Functions that name none; of the cluster, the only one to look at
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    /// Look only at the cluster's Functions whose labels match
    #[arg(short = 'l', long, conflicts_with = "paths")]
    selector: Option<String>,
    /// Show Functions that no operator serves as if one did, as before a takeover
    #[arg(long)]
    unserved: bool,
    /// Fail on a new warning too, and on whatever could not be checked
    #[arg(long)]
    strict: bool,
    #[arg(short, long, value_enum, default_value_t)]
    output: Form,
    /// Where the operator and its plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith")]
    operator_namespace: String,
    /// Take this field manager for an editor, besides the operator's
    #[arg(long, value_name = "MANAGER", value_delimiter = ',')]
    editor: Vec<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Form {
    #[default]
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut reporter = Reporter::collecting();
    // A job that posts the output must be able to say why there is no diff.
    let found = find(args, &mut reporter).unwrap_or_else(|error| {
        reporter.report(&Message::error(format!("{error:#}")), Exit::Unusable);
        None
    });
    let messages = reporter.collected.take().unwrap_or_default();
    messages.iter().for_each(Message::print);

    let tally = found.as_ref().map(|found| Tally::of(&found.outlooks)).unwrap_or_default();
    let has_doubts = tally.has_doubts() || !messages.is_empty();
    let exit = if args.strict && has_doubts { Exit::Unusable } else { tally.exit().max(reporter.exit) };
    let report = Report { found, messages, exit };
    print(&match args.output {
        Form::Text => report.text(),
        Form::Json => Output::Json.write(&report.json()),
        Form::Markdown => markdown::of(&report),
    })?;
    Ok(exit)
}

/// `None` after an error that is reported.
fn find(args: &Args, reporter: &mut Reporter) -> anyhow::Result<Option<Found>> {
    let site = Site::connect(&args.cluster, &args.operator_namespace, &args.host)?;
    let Some((manifests, plugins)) = read_files(args, &site, reporter) else { return Ok(None) };
    let files = Fleet::new(&plugins.wanted, &manifests, args.namespace.as_deref());
    files.warn_of_unserved(reporter);
    metadata::check(&files, reporter);
    let placements =
        Placements::read(&site, &plugins.present, site.lookups().or_else(files.lookups()), StandIn::AtRest);
    let objects = ProposedObjects::new(&files, &placements.lookups);
    let stages = ProposedStages::read(&site.installation, &manifests, &placements, &plugins.present)?;

    let (namespace, selector) = (args.namespace.as_deref().unwrap_or_default(), args.selector.as_deref());
    let mut scope =
        Scope { site: &site, plugins: &plugins, objects: &objects, namespace, selector, warnings: Vec::new() };
    let is_about_fleet = (files.functions.is_empty() || args.prune || stages.differ) && reporter.exit == Exit::Done;
    let subjects = if is_about_fleet { scope.whole_fleet(&files)? } else { scope.files_and_readers(&files)? };
    let functions = subjects.iter().map(|subject| &subject.function);
    let children = Children::list(&site, functions.clone())?;
    let left_out = site.installation.kinds_left_out(functions);

    let is_change = args.prune || !args.plugins.is_empty() || !args.paths.is_empty();
    let edited = subjects.iter().filter(|subject| subject.is_edited());
    let judge = Judge {
        forecaster: Forecaster {
            site: &site,
            children: &children,
            pipeline: &plugins.wanted,
            editors: &args.editor,
            swaps: &Swaps::default(),
        },
        placements: &placements,
        plugins: &plugins,
        objects: &objects,
        stages: &stages,
        // Before a takeover, no Function is refused yet.
        has_change: is_change && !site.installation.operators().is_empty(),
        serves_all: args.unserved,
        edited: edited.map(|subject| subject.function.id().qualified_name()).collect(),
    };
    let mut outlooks = judge.all(subjects)?;
    pods::check(&site, &objects, &files, &mut outlooks)?;
    hide_variables(&files, &mut outlooks);

    let warnings = [
        scope.warnings,
        left_out,
        placements.warnings.clone(),
        children.warnings("one that is left over is not shown"),
        if stages.differ && namespace.is_empty() && selector.is_none() {
            stages.warnings(&outlooks)
        } else {
            Vec::new()
        },
    ];
    let caveats = caveats::all(&site.installation, &plugins, &objects, &outlooks);
    for message in warnings.concat().into_iter().map(Message::from).chain(caveats) {
        reporter.report(&message, Exit::Unusable);
    }
    Ok(Some(Found { stages: stages.outlooks(&outlooks), outlooks, deleted_plugins: plugins.deleted.clone() }))
}

/// `None` if the plugins cannot be used. Any other file that cannot be read fails the diff, but the rest is shown.
fn read_files(args: &Args, site: &Site, reporter: &mut Reporter) -> Option<(Vec<Manifest>, ProposedPlugins)> {
    let mut unreadable = Reporter::collecting();
    let manifests = read_manifests(&args.paths, &mut unreadable);
    let plugins = ProposedPlugins::read(site, &args.plugins, &manifests, args.prune, reporter);
    unreadable.collected.iter().flatten().for_each(|message| reporter.report(message, Exit::Unusable));
    let mut locator = Locator::default();
    for manifest in &manifests {
        for diagnostic in &manifest.diagnostics {
            reporter.report(&locator.place(manifest, diagnostic.clone().into()), Exit::Unusable);
        }
    }
    Some((manifests, plugins?))
}

fn hide_variables(files: &Fleet<'_>, outlooks: &mut [FunctionOutlook]) {
    let manifests: HashMap<_, _> =
        files.functions.iter().map(|manifest| (files.function(manifest).id(), manifest)).collect();
    for outlook in outlooks {
        if let Some(manifest) = manifests.get(&outlook.function) {
            outlook.messages_mut().for_each(|message| *message = manifest.hide_variables(message));
        }
    }
}
