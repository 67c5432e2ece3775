//! `fnsmith rollout history`.

use fnsmith_object::printable;
use fnsmith_plan::rollout::{GoodRevision, Proof, State};
use serde_json::{Value, json};

use super::target::Target;
use crate::{
    exit::Exit,
    input::rollouts::Rollout,
    output::{console::print, format::Output},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// [default: text]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn run(args: &Args) -> anyhow::Result<Exit> {
    let rollouts = args.target.rollouts(&args.target.cluster.connect().await?).await?;
    let stage = args.target.stage.as_deref();
    let document = |rollout| document(rollout, stage);
    let describe = |rollout| describe(rollout, stage);
    print(&match args.output {
        Some(output) => output.write(&json!({"rollouts": rollouts.iter().map(document).collect::<Value>()})),
        None => rollouts.iter().map(describe).collect::<Vec<_>>().join("\n"),
    })?;
    Ok(Exit::Done)
}

fn stages<'a>(state: &'a State, only: Option<&'a str>) -> impl Iterator<Item = (&'a str, &'a State)> {
    state.by_stage().filter(move |(name, _)| only.is_none_or(|only| only == *name))
}

/// `history` is that of the last stage which is shown.
fn document(Rollout { instance, state }: &Rollout, only: Option<&str>) -> Value {
    let history = |stage: &State| {
        let entry = |GoodRevision { revision, since, proof, changes, .. }: &GoodRevision| {
            let is_stable = stage.stable.as_ref() == Some(revision);
            json!({"revision": revision, "since": format!("{since:.0}"), "proof": proof, "changes": changes, "stable": is_stable})
        };
        stage.history.entries().iter().map(entry).collect::<Value>()
    };
    let mut document =
        json!({"operator": instance.name(), "history": history(only.map_or(state, |only| state.stage(only)))});
    if !state.stage_list.is_empty() {
        document["stages"] =
            stages(state, only).map(|(name, stage)| json!({"name": name, "history": history(stage)})).collect();
    }
    document
}

fn describe(Rollout { instance, state }: &Rollout, only: Option<&str>) -> String {
    let mut text = String::new();
    for (name, stage) in stages(state, only) {
        let place = if state.stage_list.is_empty() { String::new() } else { format!(" in the stage {name}") };
        text += &printable(&format!("Good revisions of {instance}{place}, the newest first:"));
        text.push('\n');
        for GoodRevision { revision, since, proof, changes, .. } in stage.history.entries() {
            let pointer = if stage.stable.as_ref() == Some(revision) { "*" } else { " " };
            let line = format!("{pointer} {revision}  {since:.0}  {:19}  {}", words_for(*proof), changes.join(", "));
            text += &format!("{}\n", printable(line.trim_end()));
        }
    }
    text
}

fn words_for(proof: Proof) -> &'static str {
    match proof {
        Proof::Soaked => "proved by a canary",
        Proof::ChangesNoChild => "changed no child",
        Proof::Trusted => "was good before",
        Proof::Promoted => "promoted, no proof",
        Proof::Unstaged => "not staged",
        Proof::Found => "in use at the start",
    }
}
