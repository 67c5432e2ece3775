//! `matches`, `find` and `findAll`.

mod go;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use cel::{
    Env, add_member_overload, add_overload,
    common::types::{CelBool, CelInt, CelList, CelString},
};
use regex::Regex;

use super::call::{Added, Outcome, failure, text, texts};

thread_local! {
    /// A loop would otherwise compile its pattern for each item.
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

pub(super) fn add(env: &mut Env) -> Added {
    add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn find: (CelString, CelString) -> Result<CelString>)?;
    add_member_overload!(env, fn find_all: (CelString, CelString) -> Result<CelList>)?;
    add_member_overload!(env, fn find_some: (CelString, CelString, CelInt) -> Result<CelList>, name = "findAll")
}

pub(crate) fn compile(pattern: &str) -> Result<Rc<Regex>, String> {
    if let Some(known) = COMPILED.with_borrow(|compiled| compiled.get(pattern).cloned()) {
        return Ok(known);
    }
    let invalid = |cause: &str| format!("`{pattern}` is no regular expression: {cause}");
    let translated = go::translate(pattern).map_err(invalid)?;
    let regex = Regex::new(&translated).map_err(|error| {
        // The lines before the last show the translated pattern, which the user never wrote.
        invalid(error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let regex = Rc::new(regex);
    COMPILED.with_borrow_mut(|compiled| compiled.insert(pattern.into(), regex.clone()));
    Ok(regex)
}

fn matches(subject: &CelString<'_>, pattern: &CelString<'_>) -> Outcome<CelBool> {
    Ok(compile(pattern.inner()).map_err(failure)?.is_match(subject.inner()).into())
}

fn find(subject: &CelString<'_>, pattern: &CelString<'_>) -> Outcome<CelString<'static>> {
    let found = compile(pattern.inner()).map_err(failure)?.find(subject.inner());
    Ok(text(found.map_or("", |found| found.as_str())))
}

fn find_all(subject: &CelString<'_>, pattern: &CelString<'_>) -> Outcome<CelList<'static>> {
    find_some(subject, pattern, &CelInt::from(-1))
}

/// A negative `count` means all.
fn find_some(subject: &CelString<'_>, pattern: &CelString<'_>, count: &CelInt) -> Outcome<CelList<'static>> {
    let regex = compile(pattern.inner()).map_err(failure)?;
    let count = usize::try_from(*count.inner()).unwrap_or(usize::MAX);
    Ok(texts(regex.find_iter(subject.inner()).take(count).map(|found| found.as_str())))
}
