//! `pause`, `resume`, `abort` and `promote`.

use std::time::{Duration, Instant, SystemTime};

use fnsmith_operator::{
    Resource,
    rollout::{COMMAND_ANNOTATION, Command, Phase, State},
};
use serde_json::json;

use super::{Rollout, Target};
use crate::{
    cli::{Exit, print},
    message::Message,
};

const PATIENCE: Duration = Duration::from_secs(30);

/// What to send to a rollout in this state, or why there is nothing.
fn fitted(command: Command, state: &State) -> Result<Command, &'static str> {
    let is_broken = state.candidate.is_none() && state.phase == Phase::Blocked;
    match (command, state.phase) {
        (Command::Pause | Command::Resume, _) => Ok(command),
        (Command::Abort, _) if !state.in_use.is_empty() => Ok(command),
        _ if is_broken => Err("a plugin does not load, so nothing rolls out; correct or delete its ConfigMap"),
        (_, Phase::Complete) => Err("no rollout is under way"),
        (Command::Abort, _) if state.candidate.is_none() => {
            Err("there is no revision to go back from; `pause` stops a takeover")
        }
        (Command::Promote, Phase::Halted | Phase::Aborted) => Ok(Command::PromoteAll),
        (Command::Promote, Phase::Progressing | Phase::Paused) => {
            Err("the rollout is not blocked; to skip its waves, pass --all")
        }
        _ => Ok(command),
    }
}

pub(super) async fn run(target: &Target, command: Command) -> anyhow::Result<Exit> {
    let api = target.cluster.connect().await?;
    let (mut sent, mut refusals) = (Vec::new(), Vec::new());
    for Rollout { instance, state } in target.rollouts(&api).await? {
        match fitted(command, &state) {
            Ok(command) => {
                let text = command.encode(&state, SystemTime::UNIX_EPOCH.elapsed()?.as_millis());
                let path =
                    Resource::built_in("v1", "ConfigMap").path(&target.namespace, &format!("{instance}-rollout"));
                api.merge(&path, &json!({"metadata": {"annotations": {COMMAND_ANNOTATION: text}}})).await?;
                sent.push((instance, text));
            }
            Err(why) => refusals.push(format!("{instance}: {why}")),
        }
    }
    if sent.is_empty() {
        refusals.into_iter().for_each(|refusal| Message::error(refusal).print());
        return Ok(Exit::Refused);
    }
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let mut rollouts = target.rollouts(&api).await?;
        rollouts.retain(|Rollout { instance, state }| sent.contains(&(instance.clone(), state.command.clone())));
        if rollouts.len() == sent.len() {
            return print(&rollouts.iter().map(super::status::describe).collect::<Vec<_>>().join("\n"));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Message::error("no operator has taken the command yet, and the next leader will; see `fnsmith doctor`").print();
    Ok(Exit::Refused)
}
