//! `fnsmith diff`: what the operator would do, found by server-side dry run.
//!
//! ```text
//! files, --plugins -> proposal, subjects -> judge, with the forecaster -> outlooks -> pods -> report
//! ```

mod caveats;
mod entries;
pub(super) mod forecaster;
mod judge;
mod markdown;
pub(super) mod outlook;
mod pods;
mod proposal;
mod report;
mod sections;
mod subject;
mod tally;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use anyhow::Context;
use fnsmith_object::{GroupKind, Object};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use self::{
    forecaster::Forecaster,
    judge::Judge,
    proposal::{ProposedObjects, ProposedPlugins},
    report::{Found, Report},
    subject::Subject,
    tally::Tally,
};
use crate::{
    exit::Exit,
    input::{
        census::{self, Census},
        children::Children,
        fleet::Fleet,
        locator::Locator,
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
    let has_doubts = tally.has_doubts() || messages.iter().any(|message| !message.is_note);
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
    let installation = &site.installation;
    // A file that cannot be read fails the diff, and the other files are still shown.
    let mut from_files = Reporter::collecting();
    let manifests = read_manifests(&args.paths, &mut from_files);
    let plugins = ProposedPlugins::read(&site, &args.plugins, &manifests, args.prune, reporter);
    from_files.collected.iter().flatten().for_each(|message| reporter.report(message, Exit::Unusable));
    let Some(plugins) = plugins else { return Ok(None) };
    let mut locator = Locator::default();
    for manifest in &manifests {
        for diagnostic in &manifest.diagnostics {
            reporter.report(&locator.place(manifest, diagnostic.clone().into()), Exit::Unusable);
        }
    }
    let fleet = Fleet::new(&plugins.wanted, &manifests, args.namespace.as_deref());
    fleet.warn_of_unserved(reporter);

    let placements =
        Placements::read(&site, &plugins.present, site.lookups().or_else(fleet.lookups()), StandIn::AtRest);
    let objects = ProposedObjects::new(&fleet, &placements.lookups);
    let mut warnings: Vec<_> = installation.doubt().into_iter().chain(placements.warnings.clone()).collect();
    warnings.extend(caveats::of_no_operator(installation));
    let mut subjects = from_the_files(&site, &fleet)?;
    // With only lookups among the files, such as a changed Profile, the question is about the fleet.
    let is_about_fleet = (fleet.functions.is_empty() || args.prune) && reporter.exit == Exit::Done;
    if is_about_fleet {
        let Census { functions, warnings: unlisted } = others(args, &site, &plugins, &subjects)?;
        let (namespace, labels) = (args.namespace.as_deref().unwrap_or_default(), args.selector.as_deref());
        warnings.extend([unlisted, census::unserved(&site.remote, &plugins.wanted, namespace, labels)?].concat());
        subjects.extend(functions.into_iter().map(Subject::unedited));
    }
    let functions: Vec<_> = subjects.iter().map(|subject| subject.function.clone()).collect();
    warnings.extend(installation.kinds_left_out(&functions));

    let children = Children::list(&site, functions.iter())?;
    if let Some(refusal) = children.refusal() {
        return Err(refusal.clone().into());
    }
    warnings.extend(children.warnings("no deletion of one is shown"));
    let gives_plugins = args.prune || !args.plugins.is_empty();
    let judge = Judge {
        forecaster: Forecaster { site: &site, children: &children, pipeline: &plugins.wanted, editors: &args.editor },
        placements: &placements,
        plugins: &plugins,
        objects: &objects,
        // Before a takeover, no Function is refused yet.
        has_change: !installation.operators().is_empty() && (gives_plugins || !args.paths.is_empty()),
        serves_all: args.unserved,
    };
    let mut outlooks = judge.all(subjects)?;
    pods::check(&site, &objects, &mut outlooks)?;
    let files: HashMap<_, _> =
        fleet.functions.iter().map(|manifest| (fleet.function(manifest).id(), manifest)).collect();
    for outlook in &mut outlooks {
        if let Some(manifest) = files.get(&outlook.function) {
            outlook.messages_mut().for_each(|message| *message = manifest.hide_variables(message));
        }
    }

    if !is_about_fleet && (plugins.differ() || objects.has_shown_change()) {
        // A user who may not list the others is told of none.
        let mut others = others(args, &site, &plugins, &[]).unwrap_or_default().functions;
        let shown: HashSet<_> = outlooks.iter().map(|outlook| outlook.function.key()).collect();
        others.retain(|function| !shown.contains(&function.id().key()) && !installation.leaves_out(function));
        warnings.extend(caveats::of_others(others.len()));
    }
    warnings.extend(caveats::of_unserved(&outlooks, &installation.namespace));
    warnings.extend(caveats::of_rollouts(installation, &plugins, &objects));
    // A plugin may have gone on without the object, so that a change is shown which the operator would not make.
    warnings.extend(objects.lookups.denials().into_iter().map(Diagnostic::warning));
    for warning in warnings {
        reporter.report(&warning.into(), Exit::Unusable);
    }
    if let Some(note) = caveats::of_stand_ins(&objects) {
        reporter.report(&Message { is_note: true, ..note.into() }, Exit::Unusable);
    }
    Ok(Some(Found { outlooks, deleted_plugins: plugins.deleted.clone() }))
}

fn from_the_files(Site { remote, .. }: &Site, fleet: &Fleet<'_>) -> anyhow::Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for manifest in fleet.functions.iter().filter(|manifest| manifest.is_sound()) {
        let mut file = fleet.function(manifest);
        let id = file.id();
        // Plugins do not see those that steer the operator.
        if let annotations @ Value::Object(_) = manifest.value().annotations() {
            file["metadata"]["annotations"] = annotations.clone();
        }
        let live = remote.wait(remote.api.object(&id)).with_context(|| format!("cannot read {id}"))?;
        subjects.push(Subject::applied(file, live));
    }
    Ok(subjects)
}

/// The cluster's Functions that are not among `known`. A kind counts if it is rendered before or after.
fn others(args: &Args, site: &Site, plugins: &ProposedPlugins, known: &[Subject]) -> anyhow::Result<Census> {
    let mut kinds = [plugins.wanted.function_kinds(), plugins.present.function_kinds()].concat();
    let mut seen = HashSet::new();
    kinds.retain(|kind| seen.insert(GroupKind::new(&kind.api_version, &kind.kind)));
    let namespace = args.namespace.as_deref().unwrap_or_default();
    let mut census = Census::of_kinds(&site.remote, &kinds, namespace, args.selector.as_deref())?;
    let known: HashSet<_> = known.iter().map(|subject| subject.function.id().key()).collect();
    census.functions.retain(|function| !known.contains(&function.id().key()));
    Ok(census)
}
