//! Follows the ConfigMap that sets out the stages, and what the other shards have halted.

use std::collections::HashSet;

use fnsmith_cluster::cache::WatchState;
use fnsmith_object::ObjectRef;
use fnsmith_plan::rollout::{Asking, Origins, Proof, REST, STAGES_CONFIG_MAP, StageName, Stages, Subject};
use jiff::Timestamp;
use serde_json::Value;

use super::{context::Context, controller::Controller};
use crate::queue::Key;

/// `rest` for a Function that is gone, or whose Namespace is not known.
pub(super) fn stage_of(context: &Context, function: &ObjectRef, stages: &Stages) -> StageName {
    let stage = context.watches.function(function).and_then(|function| context.watches.stage_of(&function, stages));
    stage.unwrap_or_else(|| REST.into())
}

/// The ConfigMap, if there is one, and what it says. `None` if its watch does not work yet.
pub(super) fn read_stages(context: &Context) -> Option<(Option<Value>, Result<Stages, String>)> {
    let watch = Some(context.watches.stages()).filter(|watch| watch.is_ready())?;
    let config_map = watch.get(&context.watches.config.namespace, STAGES_CONFIG_MAP).map(|found| found.value());
    let read = config_map.as_ref().map_or(Ok(Stages::default()), Stages::read);
    Some((config_map, read))
}

/// Starts the watches that the stages need, and says which right they lack.
pub(super) async fn watch_namespaces(context: &Context, stages: &Stages) -> Result<(), String> {
    for scope in context.watches.config.scopes().into_iter().filter(|_| stages.reads_namespaces()) {
        let watch = context.watches.namespace(scope);
        match watch.settled().await {
            WatchState::Ready(_) => {}
            WatchState::Forbidden(why) => {
                return Err(format!("`namespaceSelector` needs the right to list and watch Namespaces: {why}"));
            }
            _ => return Err(watch.failure().to_string()),
        }
    }
    Ok(())
}

impl Controller {
    /// An edit that does not count leaves each Function in its stage, and says why.
    pub(super) async fn follow_stages(&mut self) {
        let Some((config_map, read)) = read_stages(&self.context) else { return };
        let fault = match read {
            Ok(stages) => self.take_stages(stages).await.err(),
            Err(fault) => Some(fault),
        };
        self.state.stages_observed = Stages::fingerprint(config_map.as_ref());
        self.state.stages_fault = fault.unwrap_or_default();
        self.announcer.announce_stages(&self.context, &self.state.stages_fault, config_map.as_ref()).await;
    }

    async fn take_stages(&mut self, stages: Stages) -> Result<(), String> {
        if self.recalls_pins {
            self.recall_pins(&stages).await;
        }
        let (present, siblings) = (self.latest.revision.id.as_ref(), self.siblings.in_use());
        let asking = Asking { subject: Subject::Plugins, present, siblings: &siblings, now: Timestamp::now() };
        self.state.check_pins(&stages, &asking)?;
        self.recalls_pins = false;
        if stages != self.state.stage_list {
            watch_namespaces(&self.context, &stages).await?;
            self.restage(stages);
        }
        Ok(())
    }

    /// The history is lost with the saved state, but the blobs of a pinned revision may still be there.
    async fn recall_pins(&mut self, stages: &Stages) {
        for (_, pin) in stages.pins() {
            let Some(id) = self.context.store.find_revision(pin).await else { continue };
            if self.state.find_pinned(pin, &[]).is_none()
                && let Ok(revision) = self.load(&id).await
                && let Some(entry) = revision.as_good(None, Proof::Found, Timestamp::UNIX_EPOCH)
            {
                self.state.history.keep(entry);
            }
        }
    }

    fn restage(&mut self, stages: Stages) {
        let (context, now) = (&self.context, Timestamp::now());
        let (mut origins, mut found) = (Origins::new(), HashSet::new());
        let mut moved: Vec<(Key, StageName)> = Vec::new();
        for (function, assignment) in context.placements.assign_all() {
            let stage = stage_of(context, &function, &stages);
            origins.entry(stage.clone()).or_default().insert(assignment.stage.clone());
            found.insert((stage.clone(), assignment.placement().cloned()));
            moved.push((function, stage));
        }
        self.state.restage(stages, &origins, now);
        for (stage, placement) in found {
            self.state.stage_mut(&stage).expect_newcomer(placement.as_ref(), now);
        }
        context.placements.restage(&self.state.stage_list, moved);
        self.tell_workers();
        tracing::info!(stages = self.state.stage_list.names().join(", "), "the stages have changed");
    }

    pub(super) fn hear_siblings(&mut self) {
        let bases =
            |controller: &Self| Vec::from_iter(controller.state.by_stage().map(|(_, stage)| stage.stable.clone()));
        let before = bases(self);
        self.state.hear(&self.siblings.in_use(), Timestamp::now());
        if bases(self) != before {
            self.context.placements.assign_all();
        }
    }

    /// Why no Function may move forward, if it is not known which stages there are or what the other shards say.
    pub(super) fn hold(&self) -> Option<&'static str> {
        let watches = &self.context.watches;
        if !self.state.stages_fault.is_empty() {
            Some("the stages to be corrected")
        } else if !watches.stages().is_current() || self.siblings.has_any() && !watches.rollouts().is_current() {
            Some("the watch of ConfigMaps in the operator's namespace to work again")
        } else {
            None
        }
    }
}
