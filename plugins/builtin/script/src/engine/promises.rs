//! Waits for a script's promises, so that neither its work nor its errors are lost.

use std::cell::RefCell;

use boa_engine::{
    Context, JsError, JsObject, JsResult, JsValue,
    builtins::promise::{OperationType, Promise, PromiseState},
    context::HostHooks,
    js_error,
};

/// The promises that were rejected, and that nothing has caught so far.
#[derive(Default)]
pub(super) struct Uncaught(RefCell<Vec<JsObject<Promise>>>);

impl HostHooks for Uncaught {
    fn promise_rejection_tracker(&self, promise: &JsObject<Promise>, operation: OperationType, _: &mut Context) {
        match operation {
            OperationType::Reject => self.0.borrow_mut().push(promise.clone()),
            OperationType::Handle => self.0.borrow_mut().retain(|other| !JsObject::equals(other, promise)),
        }
    }
}

impl Uncaught {
    /// Runs all that waits, and gives what `value` comes to if it is a promise.
    pub(super) fn settle(&self, value: JsValue, context: &mut Context) -> JsResult<JsValue> {
        context.run_jobs()?;
        let rejected = self.0.take().into_iter().next().map(|promise| JsValue::from(promise.upcast()));
        let value = rejected.unwrap_or(value);
        match value.as_promise().map(|promise| promise.state()) {
            None => Ok(value),
            Some(PromiseState::Fulfilled(value)) => Ok(value),
            Some(PromiseState::Rejected(error)) => Err(JsError::from_opaque(error)),
            Some(PromiseState::Pending) => Err(js_error!(Error: "the script waits for a promise that nothing settles")),
        }
    }
}
