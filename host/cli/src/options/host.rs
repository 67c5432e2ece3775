//! The flags that a plugin host is made from.

use std::{env, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_builtins::{CATALOGUE, PRECOMPILED};
use fnsmith_object::GroupKind;
use fnsmith_pipeline::{AllowedKinds, CallObserver, Host, Trust};
use fnsmith_plan::{PluginLimits, PluginRules};
use fnsmith_sandbox::{Bytes, Limits, MAX_CONCURRENT_CALLS, Sandbox};
use jiff::Timestamp;

use super::values::{date, duration};
use crate::text_file::TextFile;

/// No flag takes more.
const LARGEST_SIZE: usize = 2 << 30;

#[derive(clap::Args)]
#[command(next_help_heading = "Plugin limits")]
pub(crate) struct HostOptions {
    /// Let plugins make this kind too, such as networking.k8s.io/Ingress
    #[arg(long, value_name = "GROUP/KIND", value_delimiter = ',')]
    pub(crate) allow_kind: Vec<GroupKind>,
    /// CPU time for one call [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    plugin_time_limit: Option<Duration>,
    /// All memory of one call [default: 64Mi]
    #[arg(long, value_name = "SIZE")]
    plugin_memory_limit: Option<Bytes>,
    /// Call stack [default: 512Ki]
    #[arg(long, value_name = "SIZE")]
    plugin_stack_limit: Option<Bytes>,
    /// What one call returns [default: 4Mi]
    #[arg(long, value_name = "SIZE")]
    plugin_output_limit: Option<Bytes>,
    /// What one call prints [default: 64Ki]
    #[arg(long, value_name = "SIZE")]
    plugin_log_limit: Option<Bytes>,
    /// A module, unpacked [default: 64Mi]
    #[arg(long, value_name = "SIZE")]
    plugin_size_limit: Option<Bytes>,
    /// CPU time to compile a module [default: 60s]
    #[arg(long, value_name = "TIME", env = "FNSMITH_PLUGIN_COMPILE_LIMIT", value_parser = duration)]
    plugin_compile_limit: Option<Duration>,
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
        Ok(self.host(&PluginRules::default(), observer)?.into())
    }

    /// The same, for a command that can be told the date. Its clock stands still.
    pub(crate) fn start_on(&self, date: &DateOption) -> anyhow::Result<Host> {
        Ok(date.stop_clock(self.start_as(&PluginRules::default())?))
    }

    /// The same, for a command that acts as an operator with these rules would.
    pub(crate) fn start_as(&self, operator: &PluginRules) -> anyhow::Result<Host> {
        self.host(operator, None)
    }

    /// These flags, laid over `base`. Kinds are added to it, and a limit or a key takes its place.
    pub(crate) fn rules(&self, base: &PluginRules) -> anyhow::Result<PluginRules> {
        let keys = read_pem(&self.trusted_key, fnsmith_registry::read_keys).context("--trusted-key")?;
        let keys: Vec<_> = keys.iter().map(|key| BASE64_STANDARD.encode(key)).collect();
        let millis = |time: Option<Duration>| u64::try_from(time?.as_millis()).ok();
        let bytes = |size: Option<Bytes>| size.map(|size| size.0);
        let limits = PluginLimits {
            time_millis: millis(self.plugin_time_limit).or(base.limits.time_millis),
            compile_millis: millis(self.plugin_compile_limit).or(base.limits.compile_millis),
            memory_bytes: bytes(self.plugin_memory_limit).or(base.limits.memory_bytes),
            stack_bytes: bytes(self.plugin_stack_limit).or(base.limits.stack_bytes),
            output_bytes: bytes(self.plugin_output_limit).or(base.limits.output_bytes),
            log_bytes: bytes(self.plugin_log_limit).or(base.limits.log_bytes),
            module_bytes: bytes(self.plugin_size_limit).or(base.limits.module_bytes),
        };
        Ok(PluginRules {
            allowed_kinds: [&base.allowed_kinds[..], &self.allow_kind].concat(),
            trusted_keys: if keys.is_empty() { base.trusted_keys.clone() } else { keys },
            limits,
        })
    }

    fn host(&self, base: &PluginRules, observer: Option<CallObserver>) -> anyhow::Result<Host> {
        let rules = self.rules(base)?;
        let limits = with_defaults(&rules.limits);
        anyhow::ensure!(limits.stack.0 <= Limits::LARGEST_STACK.0, "--plugin-stack-limit can be 4Mi at most");
        if observer.is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let threads = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_CONCURRENT_CALLS));
            threads.stack_size(limits.thread_stack()).build_global()?;
        }
        let sandbox = Sandbox::new(limits, cache_dir().as_deref(), PRECOMPILED).context("the plugin sandbox")?;
        let allowed = AllowedKinds::new(&CATALOGUE, &rules.allowed_kinds);
        let keys = rules.trusted_keys.iter().map(|key| BASE64_STANDARD.decode(key));
        let trust = Trust {
            keys: keys.collect::<Result<_, _>>().context("a trusted key that the operator publishes is damaged")?,
            authorities: read_pem(&self.registry_ca, fnsmith_registry::read_authorities).context("--registry-ca")?,
        };
        Ok(Host { sandbox, catalogue: &CATALOGUE, allowed, trust, observer, clock: Box::new(Timestamp::now) })
    }
}

/// Limits that were read from a cluster are brought into the range that the flags have.
fn with_defaults(limits: &PluginLimits) -> Limits {
    let time = |millis: Option<u64>, default: u64| Duration::from_millis(millis.unwrap_or(default).clamp(1, 1 << 54));
    let size = |bytes: Option<usize>, default: usize| Bytes(bytes.unwrap_or(default).clamp(1, LARGEST_SIZE));
    Limits {
        time: time(limits.time_millis, 1000),
        memory: size(limits.memory_bytes, 64 << 20),
        stack: size(limits.stack_bytes, 512 << 10),
        output: size(limits.output_bytes, 4 << 20),
        log: size(limits.log_bytes, 64 << 10),
        module: size(limits.module_bytes, 64 << 20),
        compile_time: time(limits.compile_millis, 60_000),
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

impl DateOption {
    pub(crate) fn stop_clock(&self, host: Host) -> Host {
        let now = self.date.unwrap_or_else(Timestamp::now);
        Host { clock: Box::new(move || now), ..host }
    }
}

/// Holds compiled and pulled modules. Everything works without it, only slower.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users = || Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("fnsmith"));
    variable("FNSMITH_CACHE_DIR").or_else(users)
}
