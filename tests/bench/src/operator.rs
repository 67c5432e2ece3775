//! The operator: in a large fleet, and through plugin swaps.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_cluster::Collection;
use fnsmith_plan::rollout::{Phase, State};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    Bench,
    cluster::{Cluster, collection},
    cost::percentile,
    function, render, row,
};

const SLOW_POLL: Duration = Duration::from_millis(50);
const FAST_POLL: Duration = Duration::from_millis(3);

fn config_maps() -> Collection {
    Collection::config_maps("fnsmith")
}

/// Milliseconds from the answer to a user's write until the Deployment is as it should be.
#[derive(Default)]
struct Latencies {
    created: Vec<f64>,
    repaired: Vec<f64>,
}

impl Latencies {
    async fn sample(&mut self, cluster: &Cluster, new: usize, drifting: usize) -> Result<()> {
        let deployments = collection("apps/v1", "Deployment");
        let name = |index: usize| format!("fn-{index}");
        cluster.create([function(new)]).await?;
        let started = Instant::now();
        cluster.until(&deployments, &name(new), FAST_POLL, |_| true).await?;
        self.created.push(started.elapsed().as_secs_f64() * 1000.0);
        sleep(SLOW_POLL).await;

        let drift = json!({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}});
        cluster.api.send(deployments.merge_as("kubectl-edit", &name(drifting), &drift)).await?;
        let started = Instant::now();
        cluster
            .until(&deployments, &name(drifting), FAST_POLL, |live| {
                live["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] != 1
            })
            .await?;
        self.repaired.push(started.elapsed().as_secs_f64() * 1000.0);
        sleep(SLOW_POLL).await;
        Ok(())
    }

    fn show(self, when: &str) {
        for (what, samples) in [("a new Function", self.created), ("a drift repair", self.repaired)] {
            let [median, tail] = [50, 99].map(|percent| percentile(samples.clone(), percent));
            row(&format!("  {what}, {when}"), format!("median {median:.0} ms, p99 {tail:.0} ms, of {}", samples.len()));
        }
    }
}

fn plugin(settings: &Value) -> Value {
    json!({"metadata": {"name": "bench", "labels": {"fnsmith.dev/plugin": "true"}}, "data": {"plugin.yaml": settings.to_string()}})
}

async fn rollout(cluster: &Cluster) -> Result<State> {
    let found = cluster.api.fetch(config_maps().get("fnsmith-rollout")).await?;
    Ok(found.and_then(|found| State::read(&found).ok()).unwrap_or_default())
}

async fn has_replaced(cluster: &Cluster, earlier: &State) -> Result<bool> {
    let state = rollout(cluster).await?;
    ensure!(!state.phase.is_stuck(), "the rollout is stuck: {state:?}");
    Ok(state.phase == Phase::Complete && (&state.stable, &state.candidate) != (&earlier.stable, &earlier.candidate))
}

pub(crate) async fn fleet(bench: &Bench) -> Result<()> {
    const COUNT: usize = 10_000;
    const UNRELATED: usize = 3000;
    let mut cluster = Cluster::start(bench).await?;
    let sample = render::documents(&mut render::render(bench, 1)?())?.remove(0);
    let unrelated = (0..UNRELATED).flat_map(|index| {
        let (mut deployment, metadata) = (sample.clone(), json!({"name": format!("other-{index}")}));
        deployment["metadata"] = metadata.clone();
        [deployment, json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": "x".repeat(4096)}})]
    });
    // One Function names a Secret, so that Secrets are watched.
    let with_secret = |index: usize| {
        let mut function = function(index);
        function["spec"]["secrets"] = if index == 0 { json!(["other-0"]) } else { json!([]) };
        function
    };
    cluster.create(unrelated.chain((0..COUNT).map(with_secret))).await?;
    let (started, operator) = (Instant::now(), cluster.operator(bench)?);
    let seconds = (cluster.all_deployed(COUNT).await? - started).as_secs_f64();
    row(
        "operator, 10000 among 6000 unrelated objects",
        format!("deployed in {seconds:.0} s, peak {} MiB", operator.mebibytes("VmHWM")?),
    );

    sleep(Duration::from_secs(5)).await;
    let mark = cluster.audit_mark()?;
    sleep(Duration::from_secs(30)).await;
    row("  requests in 30 idle seconds, but watches and Lease", format!("{:?}", cluster.requests_since(mark)?));

    let (mut quiet, mut busy) = (Latencies::default(), Latencies::default());
    for index in 0..200 {
        quiet.sample(&cluster, COUNT + index, index).await?;
    }
    quiet.show("when settled");

    let (earlier, started) = (rollout(&cluster).await?, Instant::now());
    let patches = json!([{"target": {"kind": "Service"}, "merge": {"metadata": {"annotations": {"changed": "yes"}}}}]);
    cluster
        .api
        .send(config_maps().create(&plugin(&json!({"module": "builtin:patch", "config": {"patches": patches}}))))
        .await?;
    while !has_replaced(&cluster, &earlier).await? {
        let index = 200 + busy.created.len();
        busy.sample(&cluster, COUNT + index, index).await?;
        sleep(Duration::from_millis(300)).await;
    }
    row("  a plugin that changes every Service", format!("rolled out in {:.0} s", started.elapsed().as_secs_f64()));
    busy.show("meanwhile");

    // A new API server has no history to resume a watch from.
    let mark = cluster.audit_mark()?;
    cluster.restart()?;
    let lists = || {
        Ok::<_, anyhow::Error>(
            cluster.requests_since(mark)?.iter().filter(|request| *request == "list deployments").count(),
        )
    };
    while lists()? == 0 || (lists()?, sleep(Duration::from_secs(20)).await).0 != lists()? {
        ensure!(started.elapsed() < Duration::from_secs(1800), "there was no relist");
        sleep(Duration::from_secs(1)).await;
    }
    row("  after that and a relist", format!("peak {} MiB", operator.mebibytes("VmHWM")?));
    Ok(())
}

pub(crate) async fn swaps(bench: &Bench) -> Result<()> {
    let cluster = Cluster::start(bench).await?;
    cluster.create((0..20).map(function)).await?;
    let operator = cluster.operator(bench)?;
    cluster.all_deployed(20).await?;
    cluster.until(&config_maps(), "fnsmith-rollout", SLOW_POLL, |_| true).await?;
    let module = std::fs::read(bench.root.join("tests/plugins/frozen/cost-center.wasm"))?;
    let mut readings = Vec::new();
    for swap in 1..=100_u8 {
        let earlier = rollout(&cluster).await?;
        let mut body = plugin(&json!({"config": {"centers": {"openfaas-fn": format!("center-{swap}")}}}));
        // A custom section makes it a module that was never compiled.
        body["binaryData"]["plugin.wasm"] =
            BASE64_STANDARD.encode([&module[..], &[0, 3, 1, b'x', swap]].concat()).into();
        match swap {
            1 => cluster.api.send(config_maps().create(&body)).await?,
            _ => cluster.api.send(config_maps().merge("bench", &body)).await?,
        };
        while !has_replaced(&cluster, &earlier).await? {
            sleep(SLOW_POLL).await;
        }
        if swap % 20 == 0 {
            readings.push(operator.mebibytes("VmRSS")?);
        }
    }
    row("operator, after every 20 of 100 plugin swaps", format!("{readings:?} MiB"));
    Ok(())
}
