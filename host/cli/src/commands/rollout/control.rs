//! `pause`, `resume`, `abort`, `promote` and `undo`.

use std::time::{Duration, Instant, SystemTime};

use fnsmith_cluster::Collection;
use fnsmith_plan::rollout::{COMMAND_ANNOTATION, Command, State};
use serde_json::json;

use super::{describe::describe, target::Target};
use crate::{
    exit::Exit,
    input::rollouts::Rollout,
    output::{console::print, message::Message},
};

const PATIENCE: Duration = Duration::from_secs(30);

/// One rollout of each operator.
#[derive(clap::Args)]
pub(crate) struct Aimed {
    /// The rollout of this looked-up object, as KIND/NAME or KIND/NAMESPACE/NAME [default: the revision's, or else the only one]
    #[arg(long, value_name = "OBJECT")]
    lookup: Option<String>,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn run(aimed: &Aimed, command: Command) -> anyhow::Result<Exit> {
    order(&aimed.target, command, aimed.lookup.as_deref()).await
}

pub(super) async fn pause(target: &Target) -> anyhow::Result<Exit> {
    order(target, Command::Pause, None).await
}

async fn order(target: &Target, command: Command, lookup: Option<&str>) -> anyhow::Result<Exit> {
    let encode = |state: &State, nonce| {
        let stage = target.stage.as_deref();
        let is_paused = stage.map_or(state.is_paused_anywhere(), |stage| state.stage(stage).paused);
        match lookup {
            Some(_) if command == Command::Resume && is_paused => {
                Err("all rollouts are paused; end that first, without --lookup".into())
            }
            _ => command.encode(state.subject_of(command, lookup, stage)?, stage, nonce),
        }
    };
    Ok(if send(target, encode).await?.is_some() { Exit::Done } else { Exit::Refused })
}

pub(super) async fn undo(target: &Target, to: Option<&str>) -> anyhow::Result<Exit> {
    let Some(rollouts) =
        send(target, |state, nonce| Command::encode_undo(state, target.stage.as_deref(), to, nonce)).await?
    else {
        return Ok(Exit::Refused);
    };
    let mut exit = Exit::Done;
    for Rollout { instance, .. } in rollouts.iter().filter(|rollout| !rollout.state.has_obeyed_undo()) {
        Message::error(format!("{instance}: that revision cannot be loaded any more; see the operator's log")).print();
        exit = Exit::Refused;
    }
    Ok(exit)
}

/// Gives the rollouts that have taken the command, once all have. `None` if that failed, which it has then said.
async fn send(
    target: &Target,
    encode: impl Fn(&State, u128) -> Result<String, String>,
) -> anyhow::Result<Option<Vec<Rollout>>> {
    let api = target.cluster.connect().await?;
    let (mut sent, mut refusals) = (Vec::new(), Vec::new());
    for Rollout { instance, state } in target.rollouts(&api).await? {
        match encode(&state, SystemTime::UNIX_EPOCH.elapsed()?.as_millis()) {
            Ok(text) => {
                let patch = json!({"metadata": {"annotations": {COMMAND_ANNOTATION: text}}});
                api.send(Collection::config_maps(&target.namespace).merge(&instance.rollout_name(), &patch)).await?;
                sent.push((instance, text));
            }
            Err(why) => refusals.push(format!("{instance}: {why}")),
        }
    }
    if sent.is_empty() {
        refusals.into_iter().for_each(|refusal| Message::error(refusal).print());
        return Ok(None);
    }
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let mut rollouts = target.rollouts(&api).await?;
        rollouts.retain(|Rollout { instance, state }| sent.contains(&(instance.clone(), state.command.clone())));
        if rollouts.len() == sent.len() {
            print(&describe(&rollouts, target.stage.as_deref()))?;
            return Ok(Some(rollouts));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Message::error("no operator has taken the command yet, and the next leader will; see `fnsmith doctor`").print();
    Ok(None)
}
