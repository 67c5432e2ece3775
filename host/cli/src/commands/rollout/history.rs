//! `fnsmith rollout history`.

use fnsmith_object::printable;
use fnsmith_plan::rollout::{GoodRevision, Proof};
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
    print(&match args.output {
        Some(output) => output.write(&json!({"rollouts": rollouts.iter().map(document).collect::<Value>()})),
        None => rollouts.iter().map(describe).collect::<Vec<_>>().join("\n"),
    })?;
    Ok(Exit::Done)
}

fn document(Rollout { instance, state }: &Rollout) -> Value {
    let entry = |GoodRevision { revision, since, proof, changes, .. }: &GoodRevision| {
        let is_stable = state.stable.as_ref() == Some(revision);
        json!({"revision": revision, "since": format!("{since:.0}"), "proof": proof, "changes": changes, "stable": is_stable})
    };
    json!({"operator": instance.name(), "history": state.history.entries().iter().map(entry).collect::<Value>()})
}

fn describe(Rollout { instance, state }: &Rollout) -> String {
    let mut text = format!("Good revisions of {}, the newest first:\n", printable(instance.name()));
    for GoodRevision { revision, since, proof, changes, .. } in state.history.entries() {
        let pointer = if state.stable.as_ref() == Some(revision) { "*" } else { " " };
        let line = format!("{pointer} {revision}  {since:.0}  {:19}  {}", words_for(*proof), changes.join(", "));
        text += &format!("{}\n", printable(line.trim_end()));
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
