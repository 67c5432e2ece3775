//! `fnsmith doctor`: what is wrong with an installation, or with one Function.

mod access;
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
    input::{plugins, site::Site},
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

const CHECKS: [(&str, Check); 15] = [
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
    ("nodes", nodes::check),
    ("pods", pods::check),
];

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let site = Site::connect(&args.cluster, &args.operator_namespace, &args.host)?;
    let pipeline = Arc::new(Pipeline::new(site.host.clone(), plugins::resolve(site.plugins(), &site.host)));
    let subject = Subject::read(&site, &pipeline, args.function.as_deref(), args.namespace.as_deref())?;
    let mut report = Report::default();
    for (name, check) in CHECKS {
        report.check = name;
        if let Err(error) = check(&subject, &mut report) {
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
