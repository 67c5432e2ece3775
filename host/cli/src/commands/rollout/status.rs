//! `fnsmith rollout status`.

use std::time::{Duration, Instant};

use fnsmith_cluster::{Api, Collection, Filter};
use fnsmith_object::printable;
use fnsmith_pipeline::PLUGIN_SELECTOR;
use fnsmith_plan::rollout::{Phase, Waves, fingerprint};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{describe::describe, target::Target};
use crate::{
    exit::Exit,
    input::rollouts::Rollout,
    options,
    output::{
        console::{note, print},
        format::Output,
        message::Message,
    },
};

const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  kubectl apply -f plugins/ && fnsmith rollout status --watch --timeout 30m

With --watch, the exit code is 0 once the rollout is complete, and 1 if it is blocked, halted, aborted or late.")]
pub(crate) struct Args {
    /// Wait for the end of the rollout
    #[arg(short, long)]
    watch: bool,
    /// Give up waiting after this long [default: never]
    #[arg(long, value_name = "TIME", requires = "watch", value_parser = options::duration)]
    timeout: Option<Duration>,
    /// [default: text]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    target: Target,
}

/// Just after `kubectl apply`, the saved state is still that of the revision before.
async fn has_seen_plugins(api: &Api, namespace: &str, rollouts: &[Rollout]) -> anyhow::Result<bool> {
    let config_maps = api.list(&Collection::config_maps(namespace), Filter::labels(PLUGIN_SELECTOR)).await?;
    let current = fingerprint(&config_maps);
    Ok(rollouts.iter().all(|rollout| rollout.state.observed == current))
}

pub(super) async fn run(args: &Args) -> anyhow::Result<Exit> {
    let (api, namespace, started) = (args.target.cluster.connect().await?, &args.target.namespace, Instant::now());
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template("{bar:40} {msg}")?);
    loop {
        let rollouts = args.target.rollouts(&api).await?;
        let phases = || rollouts.iter().map(|rollout| rollout.state.overall_phase());
        let (is_stuck, is_complete) = (phases().any(Phase::is_stuck), phases().all(|phase| phase == Phase::Complete));
        let is_unseen = (is_stuck || is_complete) && !has_seen_plugins(&api, namespace, &rollouts).await?;
        // Nothing shows whether the operator has seen an edit of a looked-up object, so it gets a moment to.
        let is_early = args.watch && started.elapsed() < POLL;
        let has_ended = (is_stuck || is_complete) && !is_unseen && !is_early;
        let is_late = !is_early && args.timeout.is_some_and(|timeout| started.elapsed() > timeout);
        if !args.watch || has_ended || is_late {
            bar.finish_and_clear();
            show(&rollouts, args.output)?;
            if is_unseen {
                note("the operator has not taken up the latest plugin change yet");
            }
            if args.watch && !has_ended {
                Message::error("the rollout did not end within --timeout").print();
            }
            return Ok(if !args.watch || has_ended && is_complete { Exit::Done } else { Exit::Refused });
        }
        show_progress(&bar, &rollouts, is_unseen);
        tokio::time::sleep(POLL).await;
    }
}

fn show_progress(bar: &ProgressBar, rollouts: &[Rollout], is_unseen: bool) {
    let active: Vec<_> = rollouts
        .iter()
        .flat_map(|rollout| {
            [&rollout.state].into_iter().chain(rollout.state.lookups.iter().map(|lookup| &lookup.state))
        })
        .filter(|state| state.phase != Phase::Complete && !is_unseen)
        .collect();
    let waves = || {
        active.iter().map(|state| if state.candidate_phase == Phase::Complete { &state.takeover } else { &state.waves })
    };
    let (healthy, total): (usize, usize) = (waves().map(|waves| waves.healthy).sum(), waves().map(Waves::total).sum());
    let message = active.first().map_or("waiting for the operator".into(), |state| {
        let wait = if state.waits_for.is_empty() { String::new() } else { format!("; waits for {}", state.waits_for) };
        printable(&format!("{}: {healthy} of {total} healthy{wait}", state.phase))
    });
    if bar.is_hidden() && bar.message() != message {
        note(&message);
    }
    bar.set_length(total.max(1) as u64);
    bar.set_position(healthy as u64);
    bar.set_message(message);
}

fn show(rollouts: &[Rollout], output: Option<Output>) -> std::io::Result<()> {
    let with_name = |Rollout { instance, state }: &Rollout| {
        let mut document = json!(state);
        // These are the operator's own, or have a command of their own.
        let inner = json!({"machine": null, "takeoverMachine": null, "unplaced": null, "history": null});
        fnsmith_sdk::merge(&mut document, &inner);
        for lookup in document.get_mut("lookups").and_then(Value::as_array_mut).into_iter().flatten() {
            let unused = json!({"format": null, "observed": null, "command": null, "takeover": null, "undo": null, "withdrawn": null});
            fnsmith_sdk::merge(lookup, &inner);
            fnsmith_sdk::merge(lookup, &unused);
        }
        document["phase"] = json!(state.overall_phase());
        document["operator"] = json!(instance.name());
        document
    };
    let document = json!({"rollouts": rollouts.iter().map(with_name).collect::<Value>()});
    print(&match output {
        Some(output) => output.write(&document),
        None => describe(rollouts),
    })
}
