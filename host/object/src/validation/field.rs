//! A field of the object that is being checked, and the rules that many fields share.

use std::{cell::RefCell, collections::HashSet, fmt::Display, ops::RangeInclusive};

use fnsmith_sdk::{names::Check, quantity};
use serde_json::Value;

use crate::{
    json::{items, text, to_json},
    path::{Path, Segment},
    wording::{clipped, suggestion},
};

pub(super) const INT32: i64 = i32::MAX as i64;

/// A rule that an object breaks.
#[derive(Debug)]
pub struct Violation {
    pub path: Path,
    /// The field that it is at odds with, if there is one.
    pub other: Option<Path>,
    pub cause: String,
    pub help: String,
}

/// It links to its parent, so that a path is built only for a violation.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// Null if it is not there.
    pub(super) value: &'a Value,
    /// A bit for each of its keys. Most keys that the rules ask for are missing, and this shows it with no search.
    keys: u64,
    parent: Option<(&'a Field<'a>, Step<'a>)>,
    found: &'a RefCell<Vec<Violation>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Field<'a> {
    pub(super) fn root(value: &'a Value, found: &'a RefCell<Vec<Violation>>) -> Self {
        let keys = value.as_object().map_or(0, |fields| fields.keys().fold(0, |bits, key| bits | bit_of(key)));
        Self { value, keys, parent: None, found }
    }

    pub(super) fn get(&'a self, key: &'a str) -> Self {
        let may_have = self.keys & bit_of(key) != 0;
        self.below(Step::Key(key), if may_have { &self.value[key] } else { &Value::Null })
    }

    fn below(&'a self, step: Step<'a>, value: &'a Value) -> Self {
        Self { parent: Some((self, step)), ..Self::root(value, self.found) }
    }

    /// Checks the field `key` by `rules`, if it is there.
    pub(super) fn with(&self, key: &str, rules: impl FnOnce(&Field<'_>)) {
        let field = self.get(key);
        if !field.value.is_null() {
            rules(&field);
        }
    }

    /// Checks each item of the list `key` by `rules`.
    pub(super) fn each(&self, key: &str, mut rules: impl FnMut(&Field<'_>)) {
        self.get(key).items().for_each(|item| rules(&item));
    }

    pub(super) fn items(&'a self) -> impl Iterator<Item = Self> {
        items(self.value).iter().enumerate().map(|(index, value)| self.below(Step::Index(index), value))
    }

    pub(super) fn entries(&'a self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), self.below(Step::Key(key), value)))
    }

    pub(super) fn text(&self) -> &'a str {
        text(self.value)
    }

    /// Go cannot tell an empty string or list from none.
    pub(super) fn is_set(&self) -> bool {
        !self.value.is_null() && self.value != "" && self.value.as_array().is_none_or(|list| !list.is_empty())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).is_set()
    }

    /// A quantity, in thousandths.
    pub(super) fn amount(&self) -> Option<i128> {
        match self.value {
            Value::Number(number) => quantity::millis(&number.to_string()),
            other => quantity::millis(other.as_str()?),
        }
    }

    pub(super) fn path(&self) -> Path {
        match self.parent {
            None => Path::default(),
            Some((parent, Step::Key(key))) => parent.path().key(key),
            Some((parent, Step::Index(index))) => parent.path().join(Segment::index(index)),
        }
    }

    /// The value, for a message.
    pub(super) fn shown(&self) -> String {
        format!("`{}`", clipped(&self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned), 80))
    }

    pub(super) fn refuse(&self, cause: impl Display, help: impl Display) {
        self.refuse_beside(None, cause, help);
    }

    pub(super) fn refuse_beside(&self, other: impl Into<Option<Path>>, cause: impl Display, help: impl Display) {
        let (cause, help) = (cause.to_string(), help.to_string());
        self.found.borrow_mut().push(Violation { path: self.path(), other: other.into(), cause, help });
    }

    pub(super) fn required(&self) -> &Self {
        if !self.is_set() {
            self.refuse("it is required", "set it");
        }
        self
    }

    pub(super) fn requires(&self, keys: &[&str]) {
        for key in keys {
            self.get(key).required();
        }
    }

    /// It may not be set, for a reason that reads on from "it is not allowed".
    pub(super) fn forbidden(&self, when: &str) {
        if self.is_set() {
            self.refuse(format!("it is not allowed {when}"), "remove it");
        }
    }

    /// The same, where the reason is `other`, which another plugin may have set.
    pub(super) fn forbidden_by(&self, other: &Field<'_>, when: &str) {
        if self.is_set() {
            self.refuse_beside(other.path(), format!("it is not allowed {when}"), "remove it");
        }
    }

    /// Applies `rule` to a string that is not empty.
    pub(super) fn fits(&self, rule: impl Fn(&str) -> Check) {
        if self.is_set() {
            self.fits_even_if_empty(rule);
        }
    }

    pub(super) fn fits_even_if_empty(&self, rule: impl Fn(&str) -> Check) {
        if let Some(Err(help)) = self.value.as_str().map(rule) {
            self.refuse(format!("{} is invalid", self.shown()), help);
        }
    }

    pub(super) fn among(&self, choices: &[&str]) {
        if self.is_set() {
            self.among_even_if_empty(choices);
        }
    }

    pub(super) fn among_even_if_empty(&self, choices: &[&str]) {
        if self.value.is_string() && !choices.contains(&self.text()) {
            self.refuse(format!("{} is not supported", self.shown()), suggestion(self.text(), choices.iter().copied()));
        }
    }

    pub(super) fn within(&self, range: RangeInclusive<i64>) {
        if self.value.as_i64().is_some_and(|number| !range.contains(&number)) {
            let help = format!("give a number from {} to {}", range.start(), range.end());
            self.refuse(format!("{} is out of range", self.shown()), help);
        }
    }

    pub(super) fn not_negative(&self) {
        if self.amount().is_some_and(|amount| amount < 0) {
            self.refuse(format!("{} is negative", self.shown()), "give 0 or more");
        }
    }

    pub(super) fn at_most_one_of(&self, keys: &[&str]) {
        let mut set = keys.iter().filter(|key| self.has(key));
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            self.get(second).refuse_beside(
                self.get(first).path(),
                format!("it is not allowed beside `{first}`"),
                "keep one",
            );
        }
    }

    pub(super) fn exactly_one_of(&self, keys: &[&str]) {
        self.at_most_one_of(keys);
        if !keys.iter().any(|key| self.has(key)) {
            self.refuse("it is incomplete", format!("set one of {}", keys.join(", ")));
        }
    }

    /// Refuses a value that is among `seen`, and adds it to them.
    pub(super) fn unique(&self, seen: &mut HashSet<String>) {
        if self.is_set() && !seen.insert(to_json(self.value)) {
            self.refuse(format!("{} is there twice", self.shown()), "change or remove one");
        }
    }
}

fn bit_of(key: &str) -> u64 {
    1 << ((key.len() * 7 + usize::from(key.bytes().next().unwrap_or(0))) % 64)
}

pub(super) fn check(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

/// The key of a ConfigMap or Secret.
pub(super) fn data_key(key: &str) -> Check {
    let is_word = key.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    check(
        is_word && (1..=253).contains(&key.len()) && key != "." && !key.starts_with(".."),
        "use 1 to 253 letters, digits, `-`, `_` and `.`, and do not start with `..`",
    )
}

pub(super) fn without_steps_up(path: &str) -> Check {
    check(path.split('/').all(|segment| segment != ".."), "leave out `..`")
}

pub(super) fn relative_path(path: &str) -> Check {
    without_steps_up(path).and(check(!path.starts_with('/'), "give a relative path"))
}
