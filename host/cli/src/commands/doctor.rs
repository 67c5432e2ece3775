//! `fnsmith doctor`: what is wrong with an installation, or with one Function.

mod access;
mod children;
mod functions;
mod installation;
mod leftovers;
mod misplaced;
mod nodes;
mod pods;
mod report;
mod rollouts;
mod subject;

use std::sync::Arc;

use fnsmith_cluster::ApiError;
use fnsmith_pipeline::Pipeline;

use self::{report::Report, subject::Subject};
use crate::{
    exit::Exit,
    input::{
        installation::{ASK_FOR_READER_ROLE, Installation},
        plugins,
        remote::Remote,
        site::Site,
    },
    options::{self, ClusterOptions, HostOptions},
    output::format::Output,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith doctor                      check the installation and every Function
  fnsmith doctor echo -n openfaas-fn  say why this one is not running

It changes nothing. Exit codes: 0 no failure; 1 a check failed; 2 the cluster cannot be read.")]
pub(crate) struct Args {
    /// NAME or NAMESPACE/NAME [default: all]
    function: Option<String>,
    /// Look only at Functions in this namespace
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    /// Where the operator runs
    #[arg(long, value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    operator_namespace: String,
    /// Fail on warnings too, and so on whatever could not be checked
    #[arg(long)]
    strict: bool,
    /// [default: text]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

type Check = fn(&Subject<'_>, &mut Report) -> anyhow::Result<()>;

const CHECKS: [(&str, Check); 17] = [
    ("server", installation::server),
    ("crds", installation::definitions),
    ("operator", installation::operator),
    ("rbac", access::check),
    ("plugins", installation::plugins),
    ("misplaced", misplaced::check),
    ("rollout", rollouts::check),
    ("rivals", leftovers::rivals),
    ("webhooks", leftovers::webhooks),
    ("finalizers", leftovers::finalizers),
    ("functions", functions::check),
    ("warnings", functions::warnings),
    ("unserved", functions::unserved),
    ("children", children::check),
    ("abandoned", children::abandoned),
    ("nodes", nodes::check),
    ("pods", pods::check),
];

const NEED_THE_INSTALLATION: [&str; 8] =
    ["operator", "rbac", "plugins", "misplaced", "rollout", "warnings", "unserved", "abandoned"];

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let remote = Remote::connect(&args.cluster)?;
    let is_narrowed = args.function.is_some() || args.namespace.is_some();
    let read = if is_narrowed { Installation::read_if_allowed } else { Installation::read };
    let installation = read(&remote, &args.operator_namespace)?;
    let site = Site::of(remote, installation, &args.host, |host| host)?;
    let pipeline = Arc::new(Pipeline::new(site.host.clone(), plugins::resolve(site.plugins(), &site.host)));
    let subject = Subject::read(&site, &pipeline, args.function.as_deref(), args.namespace.as_deref())?;
    let mut report = Report::default();
    for (name, check) in CHECKS {
        report.check = name;
        if site.installation.is_hidden && NEED_THE_INSTALLATION.contains(&name) {
            let message =
                format!("not checked: you may not read the plugins and rollouts in `{}`", args.operator_namespace);
            report.warn(message, ASK_FOR_READER_ROLE);
        } else if let Err(error) = check(&subject, &mut report) {
            let may_pass = error.downcast_ref().is_some_and(ApiError::is_passing);
            let remedy = if may_pass {
                "run this again once the API server works"
            } else {
                "run this as a user who may read that"
            };
            report.warn(format!("not checked: {error:#}"), remedy);
        }
    }
    report.print(args.output, args.strict)
}
