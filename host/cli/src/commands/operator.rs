//! `fnsmith operator`.

use std::{io::IsTerminal, net::SocketAddr, time::Duration};

use fnsmith_cluster::Caller;
use fnsmith_object::{GroupKind, selector::Selector};
use fnsmith_operator::{Config, Metrics};
use fnsmith_plan::{
    Adoption, DriftMode, Instance, PluginRules, editors,
    rollout::{Budget, Pace},
};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

use crate::{
    exit::Exit,
    options::{self, ClusterOptions, HostOptions},
    output::format::Format,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fnsmith operator --watch-namespace openfaas-fn --listen 127.0.0.1:8080
  fnsmith operator --selector tier=batch --drift report

RUST_LOG sets the log level, such as debug.")]
pub(crate) struct Args {
    /// Where the plugin ConfigMaps and the Lease are
    #[arg(short, long, value_name = "NS", default_value = "fnsmith", value_parser = options::namespace)]
    namespace: String,
    /// Serve Functions in this namespace [default: all]
    #[arg(long, value_name = "NS", value_delimiter = ',', value_parser = options::namespace)]
    watch_namespace: Vec<String>,
    /// Serve only Functions whose own labels match
    #[arg(short = 'l', long, value_parser = selector)]
    selector: Option<String>,
    /// Name this operator's Lease, which is otherwise named after the two flags above
    #[arg(long, value_name = "NAME", value_parser = options::namespace)]
    shard: Option<String>,
    /// Serve only this kind, such as openfaas.com/Function [default: all that have a renderer]
    #[arg(long, value_name = "GROUP/KIND", value_delimiter = ',')]
    kind: Vec<GroupKind>,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// What to do about changes to children by others
    #[arg(long, value_enum, default_value = "repair")]
    drift: Drift,
    /// Who may give an object that has no owner to a Function
    #[arg(long, value_enum, default_value = "annotation")]
    adopt: Adopt,
    /// Ignore fnsmith.dev/suspend and fnsmith.dev/drift on Functions
    #[arg(long)]
    no_owner_overrides: bool,
    /// Also undo what this field manager adds, as for kubectl; a trailing * matches any ending
    #[arg(long, value_name = "MANAGER", value_delimiter = ',')]
    editor: Vec<String>,
    /// The Functions that a rollout may have updated and not yet healthy: a share or a count
    #[arg(long, value_name = "BUDGET", default_value = "10%")]
    rollout_budget: Budget,
    /// How long an updated Function may go without one more new, available pod
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = options::duration)]
    rollout_deadline: Duration,
    /// How long a canary must stay healthy, unless its probes need longer to fail
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = soak)]
    rollout_soak: Duration,
    /// Apply plugin changes and takeovers to all Functions at once, with no preflight
    #[arg(long)]
    no_staging: bool,
    /// Never read Secrets; each is then taken as Opaque
    #[arg(long)]
    no_secret_access: bool,
    /// Functions reconciled at once, besides those that wait for a slow request
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: u16,
    /// Write without holding a Lease; safe only with a single replica
    #[arg(long)]
    no_leader_election: bool,
    /// How long a standby waits for a leader that has gone silent
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = options::duration)]
    lease_duration: Duration,
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    log_format: Format,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    host: HostOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Drift {
    Repair,
    Report,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Adopt {
    /// The Function's owner, by fnsmith.dev/adopt=true, unless Helm, Argo CD or Flux manages the object
    Annotation,
    /// Only the object's owner, by fnsmith.dev/adopt=FUNCTION on the object
    Consent,
    /// Nobody
    Never,
}

fn selector(text: &str) -> Result<String, String> {
    text.parse::<Selector>().map(|_| text.into())
}

fn soak(text: &str) -> Result<Duration, String> {
    if matches!(text, "0" | "0s") { Ok(Duration::ZERO) } else { options::duration(text) }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.replace("localhost:", "127.0.0.1:") };
    whole.parse().map_err(|_| "write an address such as `127.0.0.1:8080` or `:8080`")
}

/// A thread of its own writes the log, so that a full disk or a reader that is gone or stuck costs only lines.
fn start_log(format: Format) -> WorkerGuard {
    const MAX_WAITING_LINES: usize = 10_000;
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let (writer, guard) =
        NonBlockingBuilder::default().lossy(true).buffered_lines_limit(MAX_WAITING_LINES).finish(std::io::stderr());
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer).with_target(false).with_ansi(colour);
    match format {
        Format::Human => logs.init(),
        Format::Json => logs.json().flatten_event(true).init(),
    }
    guard
}

/// The allocator would keep freed pages for a while, which adds an eighth to the peak of a large fleet.
#[allow(unsafe_code)]
fn return_freed_memory_at_once() {
    // SAFETY: no other thread of ours allocates yet, and the option may have any value.
    unsafe { mimalloc::sys::mi_option_set_default(mimalloc::sys::mi_option_purge_delay, 0) }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    return_freed_memory_at_once();
    anyhow::ensure!(args.lease_duration >= Duration::from_secs(1), "--lease-duration must be 1s or more");
    let log = start_log(args.log_format);
    let config = Config {
        instance: Instance::new(args.shard.as_deref(), &args.watch_namespace, args.selector.as_deref()),
        namespace: args.namespace,
        watch_namespaces: args.watch_namespace,
        selector: args.selector,
        kinds: args.kind,
        listen: args.listen,
        workers: args.workers.into(),
        lease_duration: (!args.no_leader_election).then_some(args.lease_duration),
        drift: match args.drift {
            Drift::Repair => DriftMode::Repair,
            Drift::Report => DriftMode::Report,
        },
        adopt: match args.adopt {
            Adopt::Annotation => Adoption::Annotation,
            Adopt::Consent => Adoption::Consent,
            Adopt::Never => Adoption::Never,
        },
        pace: (!args.no_staging).then_some(Pace {
            budget: args.rollout_budget,
            deadline: args.rollout_deadline,
            soak: args.rollout_soak,
        }),
        editors: editors(&args.editor),
        secret_access: !args.no_secret_access,
        owner_overrides: !args.no_owner_overrides,
        cache_dir: options::cache_dir(),
        plugin_rules: args.host.rules(&PluginRules::default())?,
    };
    let metrics = Metrics::new();
    let host = args.host.start(Some(metrics.call_observer()))?;
    let runtime = options::runtime(&host)?;
    let api = runtime.block_on(args.cluster.connect_as(Caller::Operator))?;
    let ended = runtime.block_on(fnsmith_operator::run(config, api, host, metrics));
    // A compilation under way must not hold up the exit.
    runtime.shutdown_background();
    // This writes the lines that still wait.
    drop(log);
    ended.map(|()| Exit::Done)
}
