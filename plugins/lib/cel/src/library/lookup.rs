//! `lookup`, which reads an object of the cluster.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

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
#[derive(Clone, Default)]
pub(crate) struct Answers(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    known: HashMap<Wanted, Option<Value>>,
    /// Only the first that had no answer: whether the others are reached may depend on it.
    wanted: Option<Wanted>,
}

impl Answers {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take_wanted(&self) -> Option<Wanted> {
        self.shared().wanted.take()
    }

    pub(crate) fn add(&self, wanted: Wanted, found: Option<Value>) {
        self.shared().known.insert(wanted, found);
    }

    fn look_up<'b, 'v>(&self, arguments: &Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
        let text = |index: usize| arguments[index].downcast_ref::<CelString<'v>>().map_or("", CelString::inner).into();
        let namespace = (arguments.len() == 4).then(|| text(2));
        let wanted = Wanted { api_version: text(0), kind: text(1), namespace, name: text(arguments.len() - 1) };
        let mut shared = self.shared();
        if let Some(found) = shared.known.get(&wanted) {
            return Ok(CowVal::owned(CelOptional::from(found.as_ref().map(|object| to_cel(object, Nulls::Kept)))));
        }
        shared.wanted.get_or_insert(wanted);
        Err(failure("the lookup has no answer yet"))
    }
}

pub(super) fn add(env: &mut Env, answers: &Answers) -> Added {
    for count in [3, 4] {
        let (answers, types) = (answers.clone(), (0..count).map(|_| STRING_TYPE).collect::<Vec<_>>());
        env.add_overload_with("lookup", &format!("lookup/{count}"), types, move |arguments| {
            answers.look_up(&arguments)
        })?;
    }
    Ok(())
}
