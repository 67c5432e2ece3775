//! Keeps what was last accepted of a Function, and repairs its children toward that while it is refused.
//!
//! Nothing that goes wrong here fails the reconcile, whose own outcome must still be told. It becomes a warning.

use std::time::{Duration, Instant};

use fnsmith_cluster::{ApiError, Forecast, ForecastError, cache::Purpose};
use fnsmith_object::{Object, Reason};
use fnsmith_pipeline::{AllowedKinds, Rendered};
use fnsmith_plan::{Accepted, Failure, Motive, Obstacle, Outcome};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::{
    converge::{Converged, Converger},
    write_log::WriteLog,
};
use crate::{
    accepted::AcceptedStore,
    forecaster::Reading,
    function::Function,
    memory::{Held, Memory},
};

/// After a refusal to save. Each change of a child's status would otherwise be another try.
const SAVE_RETRY: Duration = Duration::from_secs(60);
const UNREPAIRED: &str = "its children are not repaired while it is refused";

pub(crate) struct Holder {
    pub(crate) store: AcceptedStore,
    pub(crate) allowed: AllowedKinds,
}

impl Holder {
    /// Comes after the Function's own converge, or in its place. It adds its warnings to `rendered`.
    pub(super) async fn hold(
        &self,
        converger: &Converger,
        function: &Function,
        converged: &Converged,
        rendered: &mut Rendered,
        log: WriteLog<'_>,
        memory: &mut Memory,
    ) {
        let mut held = memory.held.take().unwrap_or_default();
        let mut warnings = Vec::new();
        if let Some(hashes) = &converged.written {
            self.accept(function, rendered, hashes, &mut held).await;
        } else if converged.outcome.is_refusal() {
            let repaired =
                self.repair(converger, function, rendered, WriteLog { motive: Motive::Drift, ..log }, &mut held).await;
            warnings.extend(repaired.unwrap_or_else(|error| trouble(&error, UNREPAIRED, &mut held)));
        }
        held.accepted.take_if(|_| matches!(converged.outcome, Outcome::OtherOperator(_)));
        let is_saved = self.save(function, &mut held).await;
        warnings.extend(held.refused_save.as_ref().map(|(warning, _)| warning.clone()));
        rendered.findings.extend(warnings.into_iter().map(|warning| Diagnostic::warning(warning).into()));
        held.history.backoff.succeed();
        if let Some(delay) = held.history.backoff.take_retry() {
            memory.history.backoff.look_again_in(delay);
        }
        let is_needed = !is_saved || converged.written.is_none() && converged.outcome.is_refusal();
        memory.held = is_needed.then_some(held);
    }

    /// It copies the resources only if they have to be saved.
    async fn accept(&self, function: &Function, rendered: &Rendered, hashes: &[String], held: &mut Held) {
        let is_saved = self.store.has(&function.key, hashes).await.unwrap_or(false);
        held.accepted = (!is_saved).then(|| Accepted {
            uid: function.object.uid().into(),
            resources: rendered.resources.clone(),
            hashes: hashes.into(),
        });
    }

    /// Gives a warning, if the children are not as they should be.
    async fn repair(
        &self,
        converger: &Converger,
        function: &Function,
        rendered: &Rendered,
        log: WriteLog<'_>,
        held: &mut Held,
    ) -> Result<Option<String>, ApiError> {
        if held.accepted.is_none() {
            held.accepted = self.store.load(&function.key).await?.filter(|saved| self.is_usable(saved, function));
        }
        let restored = match &held.accepted {
            // The server refuses the repair itself, and the Function's own outcome says so.
            Some(accepted) if accepted.resources == rendered.resources => return Ok(None),
            Some(accepted) => {
                converger.restore(function, &accepted.without(&rendered.prerequisites), log, &mut held.history).await?
            }
            None => None,
        };
        let Some(Converged { outcome, written, .. }) = restored else {
            return self.start_from_render(converger, function, rendered, held).await;
        };
        if let Some((accepted, hashes)) =
            held.accepted.as_mut().zip(written).filter(|_| rendered.prerequisites.is_empty())
        {
            accepted.hashes = hashes;
        }
        Ok(match outcome {
            Outcome::OtherOperator(cause) => {
                // What that one saves must not be overwritten with our copy.
                held.accepted = None;
                // One that really repairs them has saved them too.
                let saver = self.store.note(&function.key).await?.map(|note| note.operator);
                (saver == Some(self.store.watches.config.identity()))
                    .then(|| format!("{UNREPAIRED}: {}", cause.message))
            }
            Outcome::Drifted(cause) => Some(cause.message),
            Outcome::Waiting(cause) if cause.reason == Reason::CorrectionPending => None,
            other => other.why_not_applied().map(|cause| format!("{UNREPAIRED}: {}", cause.message)),
        })
    }

    /// With nothing saved, as after an upgrade, a render that is only denied will do if the children come from it.
    async fn start_from_render(
        &self,
        converger: &Converger,
        function: &Function,
        rendered: &Rendered,
        held: &mut Held,
    ) -> Result<Option<String>, ApiError> {
        let watches = &converger.watches;
        // As when a Function of this name has left its children behind.
        let exists = |resource: &Value| {
            watches.covering(Purpose::Child, &resource.id()).get(resource.namespace(), resource.name()).is_some()
        };
        let is_prerequisite =
            |child: &Value| rendered.prerequisites.iter().any(|one| one.id().key() == child.id().key());
        if watches.children_of(function.object.uid()).iter().all(is_prerequisite)
            && !rendered.withheld.iter().any(exists)
        {
            return Ok(None);
        }
        let forecast = converger.forecaster.forecast(function, &rendered.withheld, Reading::Cache).await;
        let hashes = match forecast {
            Ok(Forecast { plan, .. }) if !rendered.withheld.is_empty() && plan.was_written() => plan.applied_hashes(),
            Err(ForecastError::Api(error)) => return Err(error),
            Err(ForecastError::Blocked(Obstacle::OtherOperator(_))) => return Ok(None),
            _ => return Ok(Some(format!("{UNREPAIRED}, since what was last accepted is not saved"))),
        };
        let accepted = Accepted { uid: function.object.uid().into(), resources: rendered.withheld.clone(), hashes };
        if held.accepted.replace(accepted.clone()) != Some(accepted) {
            held.history.backoff.look_again_in(Duration::ZERO);
        }
        Ok(None)
    }

    /// What is saved gets the checks of a plugin's output, since the allowed kinds may have changed.
    fn is_usable(&self, saved: &Accepted, function: &Function) -> bool {
        let kind = function.key.group_kind();
        let is_allowed = |resource: &Value| {
            resource.namespace() == function.key.namespace && self.allowed.allows(&kind, &resource.group_kind())
        };
        saved.uid == function.object.uid() && saved.resources.iter().all(is_allowed)
    }

    /// Says whether nothing is left to save.
    async fn save(&self, function: &Function, held: &mut Held) -> bool {
        let Some(accepted) = &held.accepted else {
            held.refused_save = None;
            return true;
        };
        let wait = held.refused_save.as_ref().and_then(|(_, time)| SAVE_RETRY.checked_sub(time.elapsed()));
        if let Some(wait) = wait {
            held.history.backoff.look_again_in(wait);
            return false;
        }
        let saved = match self.store.has(&function.key, &accepted.hashes).await {
            Ok(true) => Ok(()),
            Ok(false) => self.store.save(&function.key, accepted).await,
            Err(error) => Err(error),
        };
        let effect = "what was accepted is not saved, so a refusal would end its repairs once the operator restarts";
        let warning = saved.as_ref().err().and_then(|error| trouble(error, effect, held));
        held.refused_save = warning.map(|warning| (warning, Instant::now()));
        saved.is_ok()
    }
}

/// Asks for another try, and gives a warning unless the error may pass.
fn trouble(error: &ApiError, effect: &str, held: &mut Held) -> Option<String> {
    held.history.backoff.fail(Failure::Refused, Instant::now());
    let may_pass = error.is_passing() || error.is(409) || matches!(error, ApiError::NotLeader);
    (!may_pass).then(|| format!("{effect}: {error}"))
}
