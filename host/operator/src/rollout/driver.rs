//! The leader's loop, which gives the controller its turns.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::ApiError;
use fnsmith_plan::rollout::Phase;
use tokio::time::sleep;

use super::{
    context::Context,
    controller::{Controller, RECHECK, TICK},
    recovery::recover,
};

const RETRY: Duration = Duration::from_secs(1);
/// With nothing under way, only a change calls for a turn.
const IDLE: Duration = Duration::from_secs(3600);

/// Never returns.
pub(crate) async fn run(context: Arc<Context>) {
    let mut plugins = context.plugins.clone();
    let mut controller = loop {
        let latest = plugins.borrow_and_update().clone();
        if let Some(latest) = latest {
            match recover(context.clone(), latest).await {
                Ok(controller) => break controller,
                Err(error) => tracing::warn!(%error, "the saved rollout cannot be read yet"),
            }
        }
        sleep(RETRY).await;
    };
    loop {
        if let Some(latest) = plugins.borrow_and_update().clone() {
            controller.latest = latest;
        }
        let wait = match turn(&mut controller).await {
            Ok(()) => idle_time(&controller),
            Err(error) => {
                tracing::warn!(%error, "the rollout cannot be saved, and waits");
                RETRY
            }
        };
        tokio::select! {
            _ = plugins.changed() => {}
            () = context.signals.rollout_changed.notified() => sleep(TICK / 4).await,
            () = sleep(wait) => {}
        }
    }
}

async fn turn(controller: &mut Controller) -> Result<(), ApiError> {
    controller.follow_latest();
    controller.obey();
    // Preflight may take long, and users should see that it has begun.
    if controller.state.candidate_phase == Phase::Preflight {
        controller.publish().await?;
    }
    controller.advance().await;
    controller.pace_takeovers();
    controller.publish().await
}

fn idle_time(controller: &Controller) -> Duration {
    match controller.state.candidate_phase {
        Phase::Preflight | Phase::Progressing => TICK,
        _ if !controller.context.takeovers.gate().is_empty() => TICK,
        Phase::Blocked => RECHECK,
        _ => IDLE,
    }
}
