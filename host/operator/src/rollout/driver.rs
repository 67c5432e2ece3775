//! The leader's loop, which gives the controller its turns.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fnsmith_object::printable;
use fnsmith_plan::server::Trouble;
use tokio::time::sleep;

use super::{
    context::Context,
    controller::Controller,
    machine::{SLOW_TICK, TICK},
    not_yet::NotYet,
    recovery::recover,
};

/// A person has to act then, and each try is an event.
const TICKS_AFTER_UNREADABLE: u32 = 5;
/// Meanwhile no Function is reconciled, and afterwards there is no way back to a revision that needs the registry.
const REGISTRY_WAIT: Duration = Duration::from_secs(60);

/// Never returns.
pub(crate) async fn run(context: Arc<Context>) {
    let mut controller = start(&context).await;
    let mut plugins = context.plugins.clone();
    loop {
        let latest = plugins.borrow_and_update().clone().unwrap_or_else(|| controller.latest.clone());
        // Some Functions are on no known revision, and may have the new plugins already. So that is asked again.
        let is_in_doubt = controller.state.by_stage().any(|(_, stage)| stage.is_in_doubt());
        if is_in_doubt && !Arc::ptr_eq(&latest, &controller.latest) {
            controller = start(&context).await;
        } else {
            controller.latest = latest;
        }
        let pause = controller.turn().await.unwrap_or_else(|error| {
            tracing::debug!(%error, "a turn of the rollout failed, and is tried again");
            SLOW_TICK
        });
        tokio::select! {
            _ = plugins.changed() => {}
            () = context.signals.rollout_changed.notified() => sleep(TICK / 4).await,
            () = sleep(pause) => {}
        }
    }
}

async fn start(context: &Arc<Context>) -> Controller {
    let (mut trouble, started) = (Trouble::default(), Instant::now());
    loop {
        let latest = context.plugins.borrow().clone();
        let mut pause = SLOW_TICK;
        if let Some(latest) = latest {
            match recover(context.clone(), latest, started.elapsed() < REGISTRY_WAIT).await {
                Ok(controller) => return controller,
                Err(NotYet::Unreadable(_)) => pause *= TICKS_AFTER_UNREADABLE,
                Err(why) => {
                    let message = printable(&why.to_string());
                    if trouble.is_news(&message, why.may_pass(), Instant::now()) {
                        tracing::error!("no Function is reconciled yet; {message}");
                    }
                }
            }
        }
        sleep(pause).await;
    }
}
