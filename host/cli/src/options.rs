//! Flags that several commands share.

use std::{env, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use fnsmith_builtins::{CATALOGUE, PRECOMPILED};
use fnsmith_cluster::{Api, Caller};
use fnsmith_object::GroupKind;
use fnsmith_pipeline::{AllowedKinds, CallObserver, Host, Trust};
use fnsmith_sandbox::{Bytes, Limits, MAX_CONCURRENT_CALLS, Sandbox};
use jiff::Timestamp;

use crate::text_file::TextFile;

#[derive(clap::Args)]
#[command(next_help_heading = "Plugin limits")]
pub(crate) struct HostOptions {
    /// Let plugins make this kind too, such as networking.k8s.io/Ingress
    #[arg(long, value_name = "GROUP/KIND", value_delimiter = ',')]
    allow_kind: Vec<GroupKind>,
    /// CPU time for one call
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = duration)]
    plugin_time_limit: Duration,
    /// All memory of one call
    #[arg(long, value_name = "SIZE", default_value = "64Mi")]
    plugin_memory_limit: Bytes,
    /// Call stack
    #[arg(long, value_name = "SIZE", default_value = "512Ki")]
    plugin_stack_limit: Bytes,
    /// What one call returns
    #[arg(long, value_name = "SIZE", default_value = "4Mi")]
    plugin_output_limit: Bytes,
    /// What one call prints
    #[arg(long, value_name = "SIZE", default_value = "64Ki")]
    plugin_log_limit: Bytes,
    /// A module, unpacked
    #[arg(long, value_name = "SIZE", default_value = "64Mi")]
    plugin_size_limit: Bytes,
    /// CPU time to compile a module
    #[arg(long, value_name = "TIME", default_value = "60s", env = "FNSMITH_PLUGIN_COMPILE_LIMIT", value_parser = duration)]
    plugin_compile_limit: Duration,
    /// Run only built-ins, and OCI modules that this cosign public key has signed
    #[arg(long, value_name = "FILE", help_heading = "Registries")]
    trusted_key: Vec<PathBuf>,
    /// Also trust registries whose certificate this CA has issued
    #[arg(long, value_name = "FILE", help_heading = "Registries")]
    registry_ca: Vec<PathBuf>,
}

impl HostOptions {
    /// Also sizes the threads that call plugins, so it comes before any parallel work.
    pub(crate) fn start(&self, observer: Option<CallObserver>) -> anyhow::Result<Arc<Host>> {
        Ok(self.host(observer)?.into())
    }

    /// The same, for a command that can be told the date. Its clock stands still.
    pub(crate) fn start_on(&self, date: &DateOption) -> anyhow::Result<Host> {
        let now = date.date.unwrap_or_else(Timestamp::now);
        Ok(Host { clock: Box::new(move || now), ..self.host(None)? })
    }

    fn host(&self, observer: Option<CallObserver>) -> anyhow::Result<Host> {
        let limits = Limits {
            time: self.plugin_time_limit,
            memory: self.plugin_memory_limit,
            stack: self.plugin_stack_limit,
            output: self.plugin_output_limit,
            log: self.plugin_log_limit,
            module: self.plugin_size_limit,
            compile_time: self.plugin_compile_limit,
        };
        anyhow::ensure!(limits.stack.0 <= 4 << 20, "--plugin-stack-limit can be 4Mi at most");
        if observer.is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let threads = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_CONCURRENT_CALLS));
            threads.stack_size(limits.thread_stack()).build_global()?;
        }
        let sandbox = Sandbox::new(limits, cache_dir().as_deref(), PRECOMPILED).context("the plugin sandbox")?;
        let allowed = AllowedKinds::new(&CATALOGUE, &self.allow_kind);
        let trust = Trust {
            keys: read_pem(&self.trusted_key, fnsmith_registry::read_keys).context("--trusted-key")?,
            authorities: read_pem(&self.registry_ca, fnsmith_registry::read_authorities).context("--registry-ca")?,
        };
        Ok(Host { sandbox, catalogue: &CATALOGUE, allowed, trust, observer, clock: Box::new(Timestamp::now) })
    }
}

fn read_pem(paths: &[PathBuf], read: fn(&str) -> Result<Vec<Vec<u8>>, String>) -> anyhow::Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    for path in paths {
        let file = TextFile::read(path)?;
        all.extend(read(&file.text).map_err(|fault| anyhow::anyhow!("{} {fault}", file.name))?);
    }
    Ok(all)
}

#[derive(clap::Args)]
pub(crate) struct DateOption {
    /// Judge exceptions as on this day, such as 2027-02-01 [default: now]
    #[arg(long, value_name = "DATE", value_parser = date)]
    date: Option<Timestamp>,
}

fn date(text: &str) -> Result<Timestamp, &'static str> {
    let parsed = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    parsed.map_err(|_| "write a date such as `2027-02-01`, or a time such as `2027-02-01T12:00:00Z`")
}

/// Holds compiled and pulled modules. Everything works without it, only slower.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users = || Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("fnsmith"));
    variable("FNSMITH_CACHE_DIR").or_else(users)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterOptions {
    /// Instead of KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// Instead of the kubeconfig's current context
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
}

impl ClusterOptions {
    pub(crate) async fn connect(&self) -> anyhow::Result<Api> {
        self.connect_as(Caller::Command).await
    }

    pub(crate) async fn connect_as(&self, caller: Caller) -> anyhow::Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), self.context.clone(), caller).await
    }
}

/// A runtime whose blocking threads may call plugins.
pub(crate) fn runtime(host: &Host) -> std::io::Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .enable_all()
        .thread_stack_size(host.sandbox.limits().thread_stack())
        .max_blocking_threads(MAX_CONCURRENT_CALLS / 2)
        .build()
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
    let millis = units
        .into_iter()
        .find_map(|(unit, scale)| Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * scale));
    millis
        .filter(|millis| *millis > 0)
        .map(Duration::from_millis)
        .ok_or_else(|| "write a time such as `500ms`, `2s` or `5m`".into())
}

pub(crate) fn namespace(text: &str) -> Result<String, &'static str> {
    fnsmith_sdk::names::dns_label(text).map(|()| text.into())
}
