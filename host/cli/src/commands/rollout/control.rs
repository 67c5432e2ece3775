//! `pause`, `resume`, `abort` and `promote`.

use std::time::{Duration, Instant, SystemTime};

use fnsmith_cluster::Collection;
use fnsmith_plan::rollout::{COMMAND_ANNOTATION, Command};
use serde_json::json;

use super::{describe::describe, target::Target};
use crate::{
    exit::Exit,
    input::rollouts::Rollout,
    output::{console::print, message::Message},
};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) async fn run(target: &Target, command: Command) -> anyhow::Result<Exit> {
    let api = target.cluster.connect().await?;
    let (mut sent, mut refusals) = (Vec::new(), Vec::new());
    for Rollout { instance, state } in target.rollouts(&api).await? {
        match command.for_state(&state) {
            Ok(command) => {
                let text = command.encode(&state, SystemTime::UNIX_EPOCH.elapsed()?.as_millis());
                let patch = json!({"metadata": {"annotations": {COMMAND_ANNOTATION: text}}});
                api.send(Collection::config_maps(&target.namespace).merge(&instance.rollout_name(), &patch)).await?;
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
            print(&describe(&rollouts))?;
            return Ok(Exit::Done);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Message::error("no operator has taken the command yet, and the next leader will; see `fnsmith doctor`").print();
    Ok(Exit::Refused)
}
