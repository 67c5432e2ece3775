//! Has a loop take a map's keys in sorted order.

use cel::{
    Env,
    common::{
        traits::{Indexer, Iterable, Iterator},
        types::{CelMap, DYN_TYPE, Type},
        value::{CowVal, Val},
    },
};

use super::call::{Added, Arguments, Outcome};

/// Wraps what a loop goes through. No expression can spell it.
pub(crate) const IN_KEY_ORDER: &str = "@inKeyOrder";

pub(super) fn add(env: &mut Env) -> Added {
    env.add_overload(IN_KEY_ORDER, IN_KEY_ORDER, vec![DYN_TYPE], in_key_order)
}

fn in_key_order<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let range = arguments.remove(0);
    match range.downcast_ref::<CelMap<'v>>() {
        Some(map) => Ok(CowVal::owned(Sorted(map.clone()))),
        None => Ok(range),
    }
}

#[derive(Clone, Debug)]
struct Sorted<'v>(CelMap<'v>);

impl Val for Sorted<'_> {
    fn get_type(&self) -> &Type {
        self.0.get_type()
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        self.0.as_indexer()
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }
}

impl Iterable for Sorted<'_> {
    fn iter<'b, 'v>(&'b self) -> Box<dyn Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        let mut keys: Vec<_> = self.0.inner().keys().collect();
        keys.sort();
        Box::new(Keys(keys.into_iter()))
    }
}

struct Keys<'b, 'k>(std::vec::IntoIter<&'b cel::common::types::CelMapKey<'k>>);

impl<'b, 'k: 'v, 'v> Iterator<'b, 'v> for Keys<'b, 'k> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'v)> {
        self.0.next().map(|key| key.inner() as &(dyn Val + 'v))
    }
}
