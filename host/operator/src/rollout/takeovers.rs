//! The gate at which workers ask to take over another operator's workloads, or to restart pods for a correction.
//! A rollout machine of its own lets them in.

use std::{collections::HashMap, sync::Arc};

use fnsmith_object::ObjectRef;
use fnsmith_plan::{
    Outcome,
    rollout::{Delivery, Gate, Mark},
};
use parking_lot::Mutex;
use serde_json::Value;

use super::view::View;
use crate::{function::Function, queue::Key, signals::Signals};

#[derive(Default)]
struct Waiters {
    gate: Gate,
    /// The caches do not keep another operator's children, so this is how they were at the last reconcile.
    inherited: HashMap<Key, View>,
    /// Who has come or gone, each with what came of it if the machine had let it in.
    news: HashMap<Key, Option<Delivery>>,
}

pub(crate) struct Takeovers {
    waiters: Mutex<Waiters>,
    signals: Arc<Signals>,
}

impl Takeovers {
    pub(crate) fn new(signals: Arc<Signals>) -> Self {
        Self { waiters: Mutex::default(), signals }
    }

    /// Whether the Function may go ahead now. `inherited` are the children that it takes over, if any.
    pub(crate) fn ask(&self, function: &Function, inherited: Option<&[Value]>) -> bool {
        let mut waiters = self.waiters.lock();
        if waiters.gate.ask(&function.key, &function.object) {
            return true;
        }
        if let Some(children) = inherited {
            let view = View::new(&function.object, function.content_hash, children);
            waiters.inherited.insert(function.key.clone(), view);
        }
        waiters.news.entry(function.key.clone()).or_default();
        self.signals.rollout_changed.notify_one();
        false
    }

    pub(crate) fn is_admitted(&self, function: &ObjectRef) -> bool {
        self.waiters.lock().gate.is_admitted(function)
    }

    /// For the write of a Function that the machine has let in.
    pub(crate) fn mark(&self, function: &ObjectRef) -> Option<Mark> {
        self.waiters.lock().gate.mark(function).cloned()
    }

    pub(crate) fn reconciled(&self, function: &Key, outcome: &Outcome) {
        let mut waiters = self.waiters.lock();
        if !waiters.gate.has(function) {
            return;
        }
        let delivery = waiters.gate.reconciled(function, outcome);
        if !waiters.gate.has(function) {
            waiters.inherited.remove(function);
            waiters.news.insert(function.clone(), delivery);
        }
    }

    /// For a Function that is known to be gone.
    pub(crate) fn forget(&self, function: &Key) {
        self.reconciled(function, &Outcome::Gone);
    }

    pub(crate) fn clear(&self) {
        *self.waiters.lock() = Waiters::default();
    }

    pub(super) fn admit(&self, function: &Key, mark: Mark) {
        self.waiters.lock().gate.admit(function, mark);
    }

    pub(super) fn is_waiting(&self, function: &ObjectRef) -> bool {
        self.waiters.lock().gate.is_waiting(function)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiters.lock().gate.functions().next().is_none()
    }

    pub(super) fn functions(&self) -> Vec<Key> {
        self.waiters.lock().gate.functions().cloned().collect()
    }

    pub(super) fn inherited(&self, function: &ObjectRef) -> Option<View> {
        self.waiters.lock().inherited.get(function).cloned()
    }

    pub(super) fn take_news(&self) -> HashMap<Key, Option<Delivery>> {
        std::mem::take(&mut self.waiters.lock().news)
    }
}
