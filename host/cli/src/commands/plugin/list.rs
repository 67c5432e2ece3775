//! `fnsmith plugin list`.

use std::path::PathBuf;

use fnsmith_object::sha256;
use fnsmith_pipeline::{Entry, Loaded, Pipeline};
use serde_json::{Value, json};

use crate::{
    exit::Exit,
    input::{plugins, site::Site},
    options::{ClusterOptions, HostOptions},
    output::{console::print, format::Output, message::Message, reporter::Reporter, table::table},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Plugin ConfigMaps, a folder of them, or a plugin's project folder
    #[arg(long, value_name = "PATH")]
    plugins: Vec<PathBuf>,
    /// Start from the cluster's plugins. --kubeconfig and --context imply it
    #[arg(long)]
    cluster: bool,
    /// The operator's namespace
    #[arg(short, long, visible_alias = "operator-namespace", value_name = "NS", default_value = "fnsmith")]
    namespace: String,
    /// [default: a table]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    access: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut reporter = Reporter::default();
    let is_remote = args.cluster || args.access.kubeconfig.is_some() || args.access.context.is_some();
    let (installed, host) = if is_remote {
        let site = Site::connect(&args.access, &args.namespace, &args.host)?;
        (site.plugins(), site.host)
    } else {
        (Vec::new(), args.host.start(None)?)
    };
    let sources = plugins::overlaid(installed, plugins::read(&args.plugins, &host, &mut reporter)).sources;
    let pipeline = Pipeline::new(host.clone(), plugins::resolve(sources, &host));
    let mut steps = pipeline.load_steps(|_| true);
    steps.retain(|(entry, _)| !pipeline.is_replaced(entry));
    steps.sort_by_key(|(_, loaded)| loaded.ok().map(|loaded| loaded.description.role));
    let mut rows = Vec::new();
    for (entry, loaded) in steps {
        if let Err(fault) = loaded {
            reporter.report(&Message::from(fault), Exit::Refused);
        }
        rows.push(row(entry, loaded.ok()));
    }
    for doubt in pipeline.doubts() {
        reporter.report(&Message::from(&doubt), Exit::Refused);
    }
    print(&match args.output {
        Some(output) => output.write(&rows.into()),
        None => table(&["name", "role", "order", "module", "replaces", "match"], &rows),
    })?;
    Ok(reporter.exit)
}

fn row(entry: &Entry, loaded: Option<&Loaded>) -> Value {
    let digest = || entry.module.as_ref().map(|bytes| format!("sha256:{}", &sha256(bytes)[..12])).ok();
    json!({
        "name": entry.name,
        "role": loaded.map_or(json!("invalid"), |loaded| json!(loaded.description.role)),
        "order": entry.order(),
        "module": entry.settings.module.clone().or_else(digest),
        "replaces": entry.settings.replaces,
        "match": entry.settings.matching.to_string(),
    })
}
