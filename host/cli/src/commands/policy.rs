//! `fnsmith policy report`: every Function of a cluster, judged by every rule.

mod report;
mod text;

use std::{path::PathBuf, sync::Arc};

use fnsmith_object::Object;
use fnsmith_pipeline::{Resolver, for_plugins};
use serde_json::{Value, json};

use self::report::{Judged, Report};
use crate::{
    exit::Exit,
    input::{census::Census, plugins, remote::for_each_function, remote_lookups::RemoteLookups, site::Site},
    options::{self, ClusterOptions, DateOption, HostOptions},
    output::{console::print, format::Output, reporter::Reporter},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List each rule with its denials, warnings and exceptions, writing nothing
    Report(Args),
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith policy report                         how the fleet stands today
  fnsmith policy report --plugins new-rule.yaml whom a rule would deny
  fnsmith policy report --date 2027-02-01       how it will stand once some exceptions have ended

Exit codes: 0 no Function is denied; 1 some are; 2 the report failed, or a lookup that it needs.")]
pub(crate) struct Args {
    /// Look only at this namespace [default: all]
    #[arg(short, long, value_name = "NS", value_parser = options::namespace)]
    namespace: Option<String>,
    /// Look only at the Functions whose labels match
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Plugins to lay over the cluster's own, by name
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// Where the plugin ConfigMaps are
    #[arg(long, value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    operator_namespace: String,
    /// [default: tables]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    date: DateOption,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(crate) fn report(args: &Args) -> anyhow::Result<Exit> {
    let site = Site::connect_with(&args.cluster, &args.operator_namespace, &args.host, |mut host| {
        // A rule is to judge what a plugin makes, also before the operator allows its kind.
        host.allowed.allow_any();
        args.date.stop_clock(host)
    })?;
    let (remote, host) = (&site.remote, &site.host);
    let mut reporter = Reporter::default();
    let sources = plugins::overlaid(site.plugins(), plugins::read(&args.plugins, host, &mut reporter));
    let Some(pipeline) = plugins::pipeline(sources, host, &mut reporter) else { return Ok(Exit::Unusable) };
    let namespace = args.namespace.as_deref();
    let mut report = Report::new(&pipeline, namespace, (host.clock)());
    anyhow::ensure!(
        !report.rules.is_empty(),
        "the namespace `{}` has no policy plugin; pass --operator-namespace or --plugins",
        args.operator_namespace
    );

    let Census { mut functions, warnings } =
        Census::take(remote, &pipeline, namespace.unwrap_or_default(), args.selector.as_deref())?;
    warnings.into_iter().for_each(|warning| reporter.report(&warning.into(), Exit::Unusable));
    functions.retain(|function| !function.is_being_deleted());
    let lookups = Arc::new(RemoteLookups::new(remote));
    let resolver: Arc<dyn Resolver> = lookups.clone();
    let judge = |function: &Value| {
        let rendered = pipeline.render(&for_plugins(function.clone()), &resolver);
        match lookups.refusal(&rendered) {
            Some(why) => anyhow::bail!("{} cannot be judged: {why}", function.id()),
            None => Ok(Judged::new(function, &rendered)),
        }
    };
    for judged in for_each_function(host, &functions, judge)? {
        report.add(judged);
    }
    print(&args.output.map_or_else(|| text::of(&report), |output| output.write(&json!(report))))?;
    Ok(if report.has_denials() { Exit::Refused } else { Exit::Done })
}
