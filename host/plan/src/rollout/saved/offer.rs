//! Which placement each stage is to bring about: its pin, or the newest that the stages before it have proved.

use std::time::Duration;

use jiff::Timestamp;

use super::{State, shards::Sibling};
use crate::rollout::{
    effect::Proof,
    facts::{Subject, Wanted},
    placement::Placement,
    stages::{StageName, Stages},
    tenures::Tenure,
};

/// What a stage's choice hangs on, besides the saved state.
pub struct Asking<'a> {
    pub subject: Subject,
    /// What the plugin ConfigMaps or the object ask for. `None` if they do not load.
    pub present: Option<&'a Placement>,
    pub siblings: &'a [Sibling<'a>],
    pub now: Timestamp,
}

/// How far the earlier stages are with one placement. A text reads on from "waits for".
enum Readiness {
    Ripe,
    /// All have proved it, and only time is lacking.
    Early(String),
    Unproved(String),
}

/// What one stage is to do next.
struct Offer {
    /// `None` to stay on the last good placement.
    take: Option<Placement>,
    /// A newer placement that it may not have yet, and what it waits for.
    awaited: Option<(Placement, String)>,
}

impl State {
    /// What the machine of each stage is to bring about, in their order. It is `None` where that does not load.
    pub fn wanted_by_stage(&mut self, asking: &Asking<'_>) -> Vec<Option<Wanted>> {
        self.note_asked(asking.present, asking.now);
        let mut earlier: Vec<StageName> = Vec::new();
        let mut all = Vec::new();
        for name in self.stage_list.names() {
            self.stage_mut(&name).awaited = None;
            // A pin holds only plugins.
            let pin = self.stage_list.pin(&name).filter(|_| asking.subject == Subject::Plugins).map(str::to_owned);
            all.push(match pin {
                Some(pin) => self.wanted_by_pin(&name, &pin, asking),
                None => {
                    let wanted = self.wanted_after(&name, &earlier, asking);
                    earlier.push(name);
                    wanted
                }
            });
        }
        all
    }

    /// Puts what is asked for at the head of the sequence, and drops what no stage can take any more.
    pub(super) fn note_asked(&mut self, present: Option<&Placement>, now: Timestamp) {
        let mut sequence = std::mem::take(&mut self.sequence);
        if sequence.is_empty() {
            for entry in self.history.entries().iter().rev() {
                sequence.ask(&entry.revision, "", entry.since);
            }
            for good in self.stable.iter().filter(|good| self.history.get(good).is_none()) {
                sequence.ask(good, "", Timestamp::UNIX_EPOCH);
            }
        }
        present.iter().for_each(|present| sequence.ask(present, &self.observed, now));
        sequence.retain(|placement| self.by_stage().any(|(_, stage)| stage.names(placement)));
        self.sequence = sequence;
    }

    fn names(&self, placement: &Placement) -> bool {
        let mut named = self.stable.iter().chain(&self.candidate).chain(&self.in_use).chain(&self.allowed);
        named.any(|named| named == placement) || self.tenures.get(placement).is_some()
    }

    /// The good revision whose name starts with `pin`, in any stage of any shard.
    pub fn find_pinned<'a>(&'a self, pin: &str, siblings: &'a [Sibling<'a>]) -> Option<&'a Placement> {
        let shards = [self].into_iter().chain(siblings.iter().map(|sibling| sibling.state));
        let stages = shards.flat_map(Self::by_stage).map(|(_, stage)| stage);
        let listed = |stage: &'a Self| stage.history.entries().iter().map(|entry| &entry.revision).chain(&stage.stable);
        stages.flat_map(listed).find(|revision| revision.name().starts_with(pin))
    }

    /// Says which pin of `stages` names no revision that has been good, and none that is on its way to that.
    pub fn check_pins(&self, stages: &Stages, asking: &Asking<'_>) -> Result<(), String> {
        let is_present = |pin: &str| asking.present.is_some_and(|present| present.name().starts_with(pin));
        match stages.pins().find(|(_, pin)| self.find_pinned(pin, asking.siblings).is_none() && !is_present(pin)) {
            Some((stage, pin)) => Err(format!(
                "the stage `{stage}` is pinned to `{pin}`, which is no good revision; choose one from `fnsmith rollout history`"
            )),
            None => Ok(()),
        }
    }

    fn wanted_by_pin(&mut self, name: &str, pin: &str, asking: &Asking<'_>) -> Option<Wanted> {
        let pinned = self.find_pinned(pin, asking.siblings).cloned();
        let stage = self.stage_mut(name);
        stage.undo = None;
        let waits_for = pinned.is_none().then(|| format!("its pin {pin} to become the last good revision of a stage"));
        let placement = pinned.or(stage.stable.clone()).or(asking.present.cloned())?;
        Some(Wanted { waits_for, keeps_halts: true, ..stage.wanting(placement) })
    }

    /// For a stage that is not pinned. `earlier` are those before it that are not either.
    fn wanted_after(&mut self, name: &str, earlier: &[StageName], asking: &Asking<'_>) -> Option<Wanted> {
        let stage = self.stage(name);
        if let Some(undo) = &stage.undo {
            let wanted = stage.wanting(undo.to.clone());
            return Some(Wanted { is_trusted: true, is_retreat: true, keeps_halts: true, ..wanted });
        }
        let Offer { take, awaited } = match earlier {
            [] => Offer { take: Some(asking.present?.clone()), awaited: None },
            _ => self.offer(name, earlier, asking),
        };
        let placement = take.clone().or(stage.stable.clone()).or(asking.present.cloned())?;
        let withdrawn = self.sequence.get(&placement).and_then(|asked| asked.withdrawn);
        let is_early = awaited.as_ref().is_some_and(|(awaited, _)| *awaited == placement);
        let stage = self.stage_mut(name);
        let is_new = ![&stage.stable, &stage.candidate].iter().any(|had| had.as_ref() == Some(&placement));
        let waits_for = awaited.as_ref().filter(|_| is_early || take.is_none()).map(|(_, what)| what.clone());
        stage.allowed = take.filter(|_| !is_early && !earlier.is_empty());
        stage.awaited = awaited.map(|(awaited, _)| awaited);
        let withdrawn_elsewhere = withdrawn.filter(|_| is_new);
        Some(Wanted { waits_for, withdrawn_elsewhere, ..stage.wanting(placement) })
    }

    /// An unproven placement has no pods that going back would restart.
    fn is_part_way_to(&self, placement: &Placement) -> bool {
        let is_on_trial = self.candidate.as_ref() == Some(placement) && !self.is_withdrawn() && !self.unproven;
        is_on_trial && self.in_use.contains(placement)
    }

    fn wanting(&self, placement: Placement) -> Wanted {
        let was_good =
            self.history.get(&placement).is_some_and(|entry| !matches!(entry.proof, Proof::Promoted | Proof::Unstaged));
        Wanted { is_trusted: was_good, ..Wanted::new(placement) }
    }

    fn offer(&self, name: &str, earlier: &[StageName], asking: &Asking<'_>) -> Offer {
        let stage = self.stage(name);
        let (mut awaited, mut early) = (None, None);
        for asked in self.sequence.after(stage.stable.as_ref()).filter(|asked| !asked.is_taken_back) {
            let placement = &asked.placement;
            // A new shard, or one that is down, must not call off a trial that has begun.
            let is_allowed = stage.allowed.as_ref() == Some(placement);
            match self.readiness(placement, earlier, self.stage_list.wait(name), asking) {
                Readiness::Early(what) if !is_allowed => drop(early.get_or_insert((placement.clone(), what))),
                // An edit has put another stage before it. To go back meanwhile would only restart pods twice.
                Readiness::Unproved(what) if !is_allowed && stage.is_part_way_to(placement) => {
                    early.get_or_insert((placement.clone(), what));
                }
                Readiness::Unproved(what) if !is_allowed => {
                    let is_newest = self.sequence.after(Some(placement)).next().is_none();
                    awaited = awaited.or(is_newest.then(|| (placement.clone(), what)));
                }
                _ => {
                    // Its correction is what people want to hear of, once all Functions are back.
                    let is_over = stage.withdrawn.contains_key(placement) && stage.in_use.is_empty();
                    if !(is_over && early.is_some()) {
                        return Offer { take: Some(placement.clone()), awaited: early.or(awaited) };
                    }
                    break;
                }
            }
        }
        // Preflight runs during the wait, since a placement that changes no child here need not wait.
        Offer { take: early.as_ref().map(|(placement, _)| placement.clone()), awaited: early.or(awaited) }
    }

    fn readiness(
        &self,
        placement: &Placement,
        earlier: &[StageName],
        wait: Duration,
        asking: &Asking<'_>,
    ) -> Readiness {
        let mut youngest: Option<(Timestamp, &str)> = None;
        for name in earlier {
            for sibling in [None].into_iter().chain(asking.siblings.iter().map(Some)) {
                let shard = sibling.map_or(self, |sibling| sibling.state);
                let tenure = self.tenure_in(shard, name, placement, asking.now);
                match tenure {
                    Some(tenure) if tenure.length(asking.now) >= wait => {}
                    Some(Tenure { since, until: None, .. }) => youngest = youngest.max(Some((since, name))),
                    _ => return Readiness::Unproved(lack_of_proof(placement, name, shard.stage(name), sibling)),
                }
            }
        }
        let Some((since, name)) = youngest else { return Readiness::Ripe };
        let end = since.checked_add(wait).unwrap_or(Timestamp::MAX);
        Readiness::Early(format!("{placement} to have been last good in the stage {name} long enough, at {end:.0}"))
    }

    /// The time that `placement` has served in one shard's part of a stage, if that counts.
    fn tenure_in(&self, shard: &Self, name: &str, placement: &Placement, now: Timestamp) -> Option<Tenure> {
        let knows_stage = shard.stage_list == self.stage_list || shard.stage_list.is_empty() && shard.is_at_rest(now);
        let stage = shard.stage(name);
        let good = stage.stable.as_ref().filter(|_| knows_stage)?;
        match stage.tenures.get(placement) {
            // It has been asked for again, and the stage has yet to go back to it.
            _ if self.sequence.is_newer(placement, good) => None,
            None if good == placement => Some(Tenure::found(good)),
            tenure => tenure.cloned(),
        }
    }
}

fn lack_of_proof(placement: &Placement, name: &str, stage: &State, sibling: Option<&Sibling<'_>>) -> String {
    let place = match sibling {
        None => String::new(),
        Some(Sibling { instance, is_running: true, .. }) => format!(" in the shard {instance}"),
        Some(Sibling { instance, .. }) => format!(
            " in the shard {instance}, which has Functions and does not run (start it, or delete the ConfigMap {})",
            instance.rollout_name()
        ),
    };
    let is_unproven = stage.unproven && stage.candidate.as_ref() == Some(placement);
    let remedy = if is_unproven { format!(", or for `fnsmith rollout promote --stage {name}`") } else { String::new() };
    format!("the stage {name} to prove {placement}{place}{remedy}")
}
