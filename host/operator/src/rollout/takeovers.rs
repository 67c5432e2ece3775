//! The gate at which workers ask to take over another operator's workloads, or to restart pods for a correction,
//! and the controller lets them in.

use std::{sync::Arc, time::Instant};

use fnsmith_object::{Object, ObjectRef};
use fnsmith_plan::rollout::{Gate, Health};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use crate::{
    function::Function,
    queue::{Priority, Queue},
    signals::Signals,
};

pub(crate) struct Takeovers {
    gate: Mutex<Gate>,
    queue: Arc<Queue>,
    signals: Arc<Signals>,
}

impl Takeovers {
    pub(crate) fn new(queue: Arc<Queue>, signals: Arc<Signals>) -> Self {
        Self { gate: Mutex::default(), queue, signals }
    }

    pub(crate) fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate.lock()
    }

    /// Whether the Function may take these children over now. If not, the controller hears that it waits.
    pub(crate) fn ask(&self, function: &Function, children: &[Value]) -> bool {
        let is_healthy = Health::of(children) == Health::Healthy;
        let may_start = self.gate().ask(&function.key, function.object.generation(), is_healthy, Instant::now());
        if !may_start {
            self.signals.rollout_changed.notify_one();
        }
        may_start
    }

    /// Lets the Function in, and has a worker reconcile it.
    pub(super) fn start(&self, function: &ObjectRef) {
        let is_news = self.gate().admit(function);
        if is_news {
            self.queue.push(function.clone().into(), Priority::Paced);
        }
    }

    pub(crate) fn clear(&self) {
        *self.gate() = Gate::default();
    }
}
