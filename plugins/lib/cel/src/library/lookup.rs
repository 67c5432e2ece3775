//! `lookup`, which reads an object of the cluster.

use std::{cell::RefCell, collections::HashMap};

use cel::{
    Env,
    common::{
        types::{CelOptional, CelString, STRING_TYPE},
        value::CowVal,
    },
};
use fnsmith_sdk::Value;

use super::call::{Added, Arguments, Outcome, failure};
use crate::convert::{Nulls, to_cel};

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Wanted {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    /// `None` is the Function's own.
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

/// What the function and the evaluator tell each other.
#[derive(Default)]
pub(crate) struct Answers {
    pub(crate) known: HashMap<Wanted, Option<Value>>,
    /// Only the first that had no answer: whether the others are reached may depend on it.
    pub(crate) wanted: Option<Wanted>,
}

thread_local! {
    /// Those of the evaluation that is under way. The functions are shared, so they can hold none themselves.
    static LENT: RefCell<Answers> = RefCell::default();
}

impl Answers {
    /// Has `lookup` use these while `evaluate` runs.
    pub(crate) fn during<T>(&mut self, evaluate: impl FnOnce() -> T) -> T {
        LENT.with_borrow_mut(|lent| std::mem::swap(lent, self));
        let result = evaluate();
        LENT.with_borrow_mut(|lent| std::mem::swap(lent, self));
        result
    }

    fn look_up<'b, 'v>(&mut self, arguments: &Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
        let text = |index: usize| arguments[index].downcast_ref::<CelString<'v>>().map_or("", CelString::inner).into();
        let namespace = (arguments.len() == 4).then(|| text(2));
        let wanted = Wanted { api_version: text(0), kind: text(1), namespace, name: text(arguments.len() - 1) };
        if let Some(found) = self.known.get(&wanted) {
            return Ok(CowVal::owned(CelOptional::from(found.as_ref().map(|object| to_cel(object, Nulls::Kept)))));
        }
        self.wanted.get_or_insert(wanted);
        Err(failure("the lookup has no answer yet"))
    }
}

pub(super) fn add(env: &mut Env) -> Added {
    for count in [3, 4] {
        let types: Vec<_> = (0..count).map(|_| STRING_TYPE).collect();
        env.add_overload_with("lookup", &format!("lookup/{count}"), types, |arguments| {
            LENT.with_borrow_mut(|answers| answers.look_up(&arguments))
        })?;
    }
    Ok(())
}
