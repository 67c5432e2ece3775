//! The operator works off a backlog, beside clients that only write.

use std::time::Instant;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_cluster::Collection;
use fnsmith_object::Object;
use serde_json::{Value, json};

use crate::{
    Bench,
    cluster::{Cluster, collection, each, functions},
    cost::percentile,
    function, render, row,
};

/// In bytes: about what a Function's children pack to.
const ACCEPTED_SIZE: usize = 900;
const WATCHED: [&str; 4] =
    ["/apis/openfaas.com/v1/functions", "/apis/apps/v1/deployments", "/api/v1/services", "/api/v1/configmaps"];

/// Neither decodes or computes anything.
#[derive(Clone, Copy, PartialEq)]
enum Client {
    /// Two creates and a status patch.
    Bare,
    /// The operator's requests: applies of the children and of what was accepted, the status patch, and a watch of
    /// each of those kinds.
    Applying,
}

async fn with_backlog(bench: &Bench, count: usize) -> Result<Cluster> {
    let cluster = Cluster::start(bench).await?;
    cluster.create((0..count).map(function)).await?;
    Ok(cluster)
}

async fn seconds_of(client: Client, bench: &Bench, children: &[Value]) -> Result<f64> {
    let conditions = ["Ready", "Healthy", "Stalled", "Reconciling"].map(|name| {
        json!({"type": name, "status": "True", "reason": "Applied", "message": "", "observedGeneration": 1, "lastTransitionTime": "2000-01-01T00:00:00Z"})
    });
    let status = json!({"status": {"observedGeneration": 1, "replicas": 1, "conditions": conditions}});
    let accepted = BASE64_STANDARD.encode([0; ACCEPTED_SIZE]);
    let cluster = with_backlog(bench, children.len() / 2).await?;
    let _watches = if client == Client::Applying { cluster.idle_watches(bench, &WATCHED).await? } else { Vec::new() };
    let started = Instant::now();
    each(children.chunks(2), async |pair| {
        let name = pair[0].name();
        for child in pair {
            let all = collection(child.api_version(), child.kind());
            cluster.api.send(if client == Client::Bare { all.create(child) } else { all.apply(child) }).await?;
        }
        if client == Client::Applying {
            let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "binaryData": {"accepted": accepted}});
            cluster.api.send(Collection::config_maps("fnsmith").apply(&config_map)).await?;
        }
        Ok(cluster.api.send(functions().merge_status(name, &status)).await?)
    })
    .await?;
    Ok(started.elapsed().as_secs_f64())
}

pub(crate) async fn run(bench: &Bench, count: usize, runs: usize) -> Result<()> {
    let children = render::documents(&mut render::render(bench, count)?())?;
    let (mut bare, mut applying, mut ours, mut cpu, mut peak) = (Vec::new(), Vec::new(), Vec::new(), Vec::new(), 0);
    for _ in 0..runs {
        bare.push(seconds_of(Client::Bare, bench, &children).await?);
        applying.push(seconds_of(Client::Applying, bench, &children).await?);

        let cluster = with_backlog(bench, count).await?;
        // As in a new pod.
        let _ = std::fs::remove_dir_all(bench.file("cache"));
        let (started, operator) = (Instant::now(), cluster.operator(bench)?);
        ours.push((cluster.all_deployed(count).await? - started).as_secs_f64());
        cpu.push(operator.cpu_seconds()?);
        peak = peak.max(operator.mebibytes("VmHWM")?);
    }
    let [bare, applying, ours, cpu] = [bare, applying, ours, cpu].map(|times| percentile(times, 50));
    row(
        &format!("operator, a backlog of {count}, from its start"),
        format!("{ours:.1} s, CPU {cpu:.1} s, peak {peak} MiB; bare client {bare:.1} s; {:.2}x", ours / bare),
    );
    row("  a client with only the operator's requests", format!("{applying:.1} s; {:.2}x", applying / bare));
    Ok(())
}
