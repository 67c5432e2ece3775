//! An API server with no controllers, and an operator on it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fnsmith_cluster::{Api, Caller, Collection, Filter, Resource};
use fnsmith_object::{Object, text};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{Bench, output};

/// As many as the operator has workers.
const CONNECTIONS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(1200);
const NAMESPACE: &str = "openfaas-fn";

pub(crate) fn collection(api_version: &str, kind: &str) -> Collection {
    Resource::assumed(api_version, kind).within(NAMESPACE)
}

pub(crate) fn functions() -> Collection {
    collection("openfaas.com/v1", "Function")
}

pub(crate) async fn each<T, R>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T) -> Result<R>) -> Result<()> {
    stream::iter(items).map(|item| work(item)).buffer_unordered(CONNECTIONS).try_for_each(async |_| Ok(())).await
}

pub(crate) struct Cluster {
    script: Child,
    dir: PathBuf,
    pub(crate) api: Api,
}

fn await_ready(script: &mut Child) -> Result<()> {
    let mut line = String::new();
    BufReader::new(script.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
    ensure!(line == "ready\n", "the control plane did not start");
    Ok(())
}

impl Cluster {
    pub(crate) async fn start(bench: &Bench) -> Result<Self> {
        let dir = tempfile::tempdir()?.keep();
        fs::write(bench.file("crds.yaml"), output(bench.fnsmith().arg("crds"))?)?;
        let mut command = Command::new(bench.root.join("scripts/control-plane.sh"));
        command.arg(&bench.tools).arg(&dir).arg(bench.file("crds.yaml")).env("NO_CONTROLLERS", "1");
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        await_ready(&mut script)?;
        let api = Api::connect(Some(&dir.join("kubeconfig")), None, Caller::Command).await?;
        for name in [NAMESPACE, "fnsmith"] {
            api.send(Resource::assumed("v1", "Namespace").within("").create(&json!({"metadata": {"name": name}})))
                .await?;
        }
        Ok(Self { script, dir, api })
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        self.script.stdin.as_mut().context("no stdin")?.write_all(b"restart\n")?;
        await_ready(&mut self.script)
    }

    pub(crate) async fn create(&self, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        each(objects, async |object| {
            Ok(self.api.send(collection(object.api_version(), object.kind()).create(&object)).await?)
        })
        .await
    }

    pub(crate) fn audit_mark(&self) -> Result<usize> {
        Ok(fs::metadata(self.dir.join("audit.log"))?.len().try_into()?)
    }

    /// The verb and resource of each request since `mark`, but for watches and the Lease.
    pub(crate) fn requests_since(&self, mark: usize) -> Result<Vec<String>> {
        let log = fs::read(self.dir.join("audit.log"))?;
        let events =
            log[mark..].split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let ours = events.filter(|e| {
            text(&e["userAgent"]).starts_with("fnsmith")
                && e["verb"] != "watch"
                && e["objectRef"]["resource"] != "leases"
        });
        Ok(ours.map(|e| format!("{} {}", text(&e["verb"]), text(&e["objectRef"]["resource"]))).collect())
    }

    /// When the last status was written.
    pub(crate) async fn all_deployed(&self, count: usize) -> Result<Instant> {
        self.await_status_writes(count).await?;
        let ended = Instant::now();
        let all = self.api.list(&functions(), Filter::default()).await?;
        // With no controllers there are no pods, so an applied Function goes on waiting for them.
        let is_applied = |function: &Value| function["status"]["conditions"][0]["reason"] == "Progressing";
        ensure!(all.iter().filter(|function| is_applied(function)).count() == count, "some Function is not applied");
        Ok(ended)
    }

    /// Follows the audit log, since asking the server would slow it down.
    async fn await_status_writes(&self, count: usize) -> Result<()> {
        let (mut log, started) = (BufReader::new(fs::File::open(self.dir.join("audit.log"))?), Instant::now());
        let (mut line, mut seen) = (String::new(), 0);
        while seen < count {
            ensure!(started.elapsed() < PATIENCE, "only {seen} of {count} Functions got a status");
            log.read_line(&mut line)?;
            if line.ends_with('\n') {
                seen += usize::from(std::mem::take(&mut line).contains("/status?"));
            } else {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        Ok(())
    }

    /// Watches whose events nobody looks at.
    pub(crate) async fn idle_watches(&self, bench: &Bench, paths: &[&str]) -> Result<Vec<Process>> {
        let start = |path: &&str| {
            let mut kubectl = Command::new(bench.tools.join("kubectl"));
            kubectl.env("KUBECONFIG", self.dir.join("kubeconfig")).args([
                "get",
                "--raw",
                &format!("{path}?watch=true"),
            ]);
            Ok(Process { child: kubectl.stdout(Stdio::null()).spawn()? })
        };
        let watches = paths.iter().map(start).collect();
        // Their start is not to be timed.
        tokio::time::sleep(Duration::from_secs(3)).await;
        watches
    }

    pub(crate) fn operator(&self, bench: &Bench) -> Result<Process> {
        let log = self.dir.join("operator.log");
        let mut command = bench.fnsmith();
        command.arg("operator").arg("--kubeconfig").arg(self.dir.join("kubeconfig"));
        Ok(Process { child: command.stderr(fs::File::create(log)?).spawn()? })
    }

    /// Asks every `interval`, until the object is there and `holds`.
    pub(crate) async fn until(
        &self,
        collection: &Collection,
        name: &str,
        interval: Duration,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<()> {
        let started = Instant::now();
        while !self.api.fetch(collection.get(name)).await?.is_some_and(|object| holds(&object)) {
            ensure!(started.elapsed() < PATIENCE, "gave up waiting for {name}");
            tokio::time::sleep(interval).await;
        }
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // `wait` closes its stdin first, which ends it.
        let _ = self.script.wait();
    }
}

/// It is ended when it is dropped.
pub(crate) struct Process {
    child: Child,
}

impl Process {
    /// User plus system time so far.
    pub(crate) fn cpu_seconds(&self) -> Result<f64> {
        const TICKS_A_SECOND: f64 = 100.0;
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let ticks = stat.split_whitespace().skip(13).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_A_SECOND)
    }

    /// `VmHWM` is the peak, and `VmRSS` the present.
    pub(crate) fn mebibytes(&self, field: &str) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find(|line| line.starts_with(field));
        Ok(line.and_then(|line| line.split_whitespace().nth(1)).context("no such field")?.parse::<u64>()? >> 10)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
