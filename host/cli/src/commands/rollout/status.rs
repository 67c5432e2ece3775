//! `fnsmith rollout status`.

use std::time::{Duration, Instant};

use fnsmith_object::printable;
use fnsmith_plan::rollout::{Phase, Stages, State, Waves};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{
    describe::describe,
    target::Target,
    uptake::{SharedObjects, Uptake, has_seen_plugins},
};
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
/// How long an end that is [in doubt](Uptake::Doubtful) must last.
const WAIT_IN_DOUBT: Duration = Duration::from_secs(5);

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

pub(super) async fn run(args: &Args) -> anyhow::Result<Exit> {
    let (api, namespace, started) = (args.target.cluster.connect().await?, &args.target.namespace, Instant::now());
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template("{bar:40} {msg}")?);
    let only = args.target.stage.as_deref();
    let mut shared = SharedObjects::new(&api, namespace);
    let mut doubted_since = None;
    loop {
        let rollouts = args.target.rollouts(&api).await?;
        let phases = || rollouts.iter().map(|rollout| rollout.state.phase_in(only));
        let (is_stuck, is_complete) = (phases().any(Phase::is_stuck), phases().all(|phase| phase == Phase::Complete));
        let is_unseen = (is_stuck || is_complete) && !has_seen_plugins(&api, namespace, &rollouts).await?;
        let seems_ended = (is_stuck || is_complete) && !is_unseen;
        let uptake = if seems_ended && args.watch { shared.uptake(&rollouts).await? } else { Uptake::Whole };
        doubted_since = (uptake == Uptake::Doubtful).then(|| doubted_since.unwrap_or_else(Instant::now));
        let is_in_doubt = doubted_since.is_some_and(|since| since.elapsed() < WAIT_IN_DOUBT);
        // The user may not be able to read a looked-up object, so the operator gets a moment to see any edit.
        let is_early = args.watch && started.elapsed() < POLL || is_in_doubt;
        let has_ended = seems_ended && !is_early && !matches!(uptake, Uptake::Lacks(_));
        let is_late = !is_early && args.timeout.is_some_and(|timeout| started.elapsed() > timeout);
        if !args.watch || has_ended || is_late {
            bar.finish_and_clear();
            show(&rollouts, only, args.output)?;
            if is_unseen {
                note("the operator has not taken up the latest change to the plugins or the stages yet");
            }
            if let Uptake::Lacks(object) = uptake {
                note(&printable(&format!("the operator has not taken up the latest change to {object}")));
            }
            if args.watch && !has_ended {
                Message::error("the rollout did not end within --timeout").print();
            }
            return Ok(if !args.watch || has_ended && is_complete { Exit::Done } else { Exit::Refused });
        }
        show_progress(&bar, &rollouts, only, is_unseen || uptake != Uptake::Whole);
        tokio::time::sleep(POLL).await;
    }
}

fn show_progress(bar: &ProgressBar, rollouts: &[Rollout], only: Option<&str>, is_unseen: bool) {
    let active: Vec<_> = rollouts
        .iter()
        .flat_map(|rollout| {
            [&rollout.state].into_iter().chain(rollout.state.lookups.iter().map(|lookup| &lookup.state))
        })
        .flat_map(State::by_stage)
        .filter_map(|(name, stage)| only.is_none_or(|only| only == name).then_some(stage))
        .filter(|state| state.phase != Phase::Complete && !is_unseen)
        .collect();
    let waves = || {
        let moving = active.iter().filter(|state| state.phase != Phase::Waiting);
        moving.map(|state| if state.candidate_phase == Phase::Complete { &state.takeover } else { &state.waves })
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

/// Without the keys that are the operator's own, or have a command of their own.
fn shown(state: &State, also_hidden: &[&str]) -> Value {
    const INNER: [&str; 9] = [
        "machine",
        "takeoverMachine",
        "unplaced",
        "history",
        "stageList",
        "stagesObserved",
        "allowed",
        "sequence",
        "tenures",
    ];
    let mut document = json!(state);
    if let Some(fields) = document.as_object_mut() {
        fields.retain(|key, _| !INNER.iter().chain(also_hidden).any(|hidden| hidden == key));
    }
    document
}

/// A state with its stages, `rest` among them. Its other keys are those of the last stage that is shown.
fn with_stages(state: &State, settings: &Stages, only: Option<&str>, hidden: &[&str]) -> Value {
    const SHARED: [&str; 9] = [
        "format",
        "observed",
        "command",
        "takeover",
        "stages",
        "stagesFault",
        "lookups",
        "moreLookups",
        "withdrawnPlugins",
    ];
    let mut document = shown(state, hidden);
    if state.stages.is_empty() && settings.is_empty() {
        return document;
    }
    let mut stages = Vec::new();
    for (name, stage) in state.by_stage().filter(|(name, _)| only.is_none_or(|only| only == *name)) {
        let mut own = shown(stage, &[hidden, &SHARED].concat());
        for (key, value) in own.as_object().into_iter().flatten() {
            document[key] = value.clone();
        }
        fnsmith_sdk::merge(&mut own, &json!({"name": name, "pin": settings.pin(name), "after": settings.after(name)}));
        stages.push(own);
    }
    document["stages"] = stages.into();
    document["phase"] = json!(state.phase_in(only));
    document
}

fn document(Rollout { instance, state }: &Rollout, only: Option<&str>) -> Value {
    let mut document = with_stages(state, &state.stage_list, only, &[]);
    for (index, lookup) in state.lookups.iter().enumerate() {
        let unused = ["format", "observed", "command", "takeover", "undo", "withdrawn"];
        document["lookups"][index] = with_stages(&lookup.state, &Stages::default(), only, &unused);
        document["lookups"][index]["object"] = json!(lookup.object);
    }
    document["phase"] = json!(state.phase_in(only));
    document["operator"] = json!(instance.name());
    document
}

fn show(rollouts: &[Rollout], only: Option<&str>, output: Option<Output>) -> std::io::Result<()> {
    let documents = || rollouts.iter().map(|rollout| document(rollout, only)).collect::<Value>();
    print(&match output {
        Some(output) => output.write(&json!({"rollouts": documents()})),
        None => describe(rollouts, only),
    })
}
