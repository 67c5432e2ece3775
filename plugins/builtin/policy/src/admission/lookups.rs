//! Asks the host for each object once. Many policies and requests want the same, and a call has only so many lookups.

use std::collections::BTreeMap;

use fnsmith_sdk::{Lookup, Result, Step};

pub(super) struct Lookups<'a> {
    step: &'a Step,
    answers: BTreeMap<[String; 4], Result<Lookup>>,
}

impl<'a> Lookups<'a> {
    pub(super) fn new(step: &'a Step) -> Self {
        Self { step, answers: BTreeMap::new() }
    }

    /// `wanted` is as for [`Step::lookup`].
    pub(super) fn get(&mut self, wanted: [&str; 4]) -> Result<Lookup> {
        let [api_version, kind, namespace, name] = wanted;
        let ask = || self.step.lookup(api_version, kind, namespace, name);
        self.answers.entry(wanted.map(Into::into)).or_insert_with(ask).clone()
    }
}
