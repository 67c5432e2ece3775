//! `fnsmith doctor`: what is wrong with an installation, or with one Function.

mod access;
mod functions;
mod installation;
mod leftovers;
mod nodes;
mod pods;
mod report;
mod subject;

use std::sync::Arc;

use fnsmith_cluster::ApiError;
use fnsmith_object::Object;
use fnsmith_pipeline::{Pipeline, Resolver, for_plugins};
use rayon::prelude::*;

use self::{report::Report, subject::Subject};
use crate::{
    exit::Exit,
    input::{census::Census, installed::drop_ignored_overrides, plugins, remote::Remote},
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
    /// [default: text]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

type Check = fn(&Subject<'_>, &mut Report) -> anyhow::Result<()>;

const CHECKS: [(&str, Check); 13] = [
    ("server", installation::server),
    ("crds", installation::definitions),
    ("operator", installation::operator),
    ("rbac", access::check),
    ("plugins", installation::plugins),
    ("rollout", installation::rollout),
    ("rivals", leftovers::rivals),
    ("webhooks", leftovers::webhooks),
    ("finalizers", leftovers::finalizers),
    ("functions", functions::check),
    ("unserved", functions::unserved),
    ("nodes", nodes::check),
    ("pods", pods::check),
];

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let host = args.host.start(None)?;
    let remote = Remote::connect(&args.cluster, &host)?;
    let pipeline = Pipeline::new(host.clone(), plugins::resolve(remote.plugins(&args.operator_namespace)?, &host));
    let namespace = args.namespace.as_deref();
    let Census { mut functions, warnings: unlisted } = match &args.function {
        Some(name) => Census { functions: Census::named(&remote, &pipeline, name, namespace)?, ..Census::default() },
        None => Census::take(&remote, &pipeline, namespace.unwrap_or_default(), None)?,
    };
    drop_ignored_overrides(&remote, &args.operator_namespace, &mut functions);
    let mut kinds = Vec::new();
    for kind in pipeline.function_kinds() {
        kinds.extend(remote.wait(remote.api.resource(&kind.api_version, &kind.kind))?);
    }
    let is_whole_fleet = args.function.is_none();
    kinds.retain(|kind| is_whole_fleet || functions.iter().any(|function| function.group_kind() == kind.group_kind()));
    let resolver: Arc<dyn Resolver> = Arc::new(remote.lookups(None));
    let rendered =
        functions.par_iter().map(|function| pipeline.render(&for_plugins(function.clone()), &resolver)).collect();
    let subject = Subject {
        remote: &remote,
        operator_namespace: &args.operator_namespace,
        pipeline: &pipeline,
        allowed: &host.allowed,
        resolver: &*resolver,
        namespace: namespace.unwrap_or_default(),
        unlisted,
        kinds,
        functions,
        rendered,
        is_whole_fleet,
    };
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
    report.print(args.output)
}
