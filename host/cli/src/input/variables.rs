//! A stack file with its variables filled in, and the way back to what was written.

mod operation;
mod substitute;

use std::{collections::HashSet, ops::Range};

use fnsmith_object::yaml::{self, Word};
use serde_json::Value;

use self::substitute::{Environment, Error, Substitution};

/// Each costs a parse of the file. After so many, all values that could be at fault get a stand-in.
const MOST_REPAIRS: usize = 16;

pub(super) struct Filled {
    /// What is read as YAML.
    pub(super) text: String,
    written: String,
    substitutions: Vec<Substitution>,
    /// Where each substitution stands in `text`.
    places: Vec<Range<usize>>,
    /// The values for which `text` has a stand-in, since they would make it invalid.
    withheld: HashSet<String>,
}

/// Plain text in any place of a YAML document.
fn stand_in(index: usize) -> String {
    format!("fnsmith{index}variable")
}

fn may_break_yaml(substitution: &Substitution) -> bool {
    substitution.is_private && !substitution.text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
}

impl Filled {
    /// As faas-cli does, it fills the values in before parsing. One that then gives no YAML goes in afterwards.
    pub(super) fn new(written: &str, environment: Environment<'_>) -> Result<Self, Error> {
        let substitutions = substitute::find(written, environment)?;
        let mut filled = Self {
            text: String::new(),
            written: written.into(),
            substitutions,
            places: Vec::new(),
            withheld: HashSet::new(),
        };
        filled.fill();
        for repair in 0..=MOST_REPAIRS {
            let Err(error) = yaml::read(&filled.text) else { break };
            let is_suspect = |one: &Substitution| may_break_yaml(one) && !filled.withheld.contains(&one.text);
            let mut suspects: Vec<_> =
                filled.substitutions.iter().zip(&filled.places).filter(|(one, _)| is_suspect(one)).collect();
            // The last one before the error is the likeliest.
            suspects.sort_by_key(|(_, place)| (place.start > error.span.start, place.start.abs_diff(error.span.start)));
            let count = if repair < MOST_REPAIRS { 1 } else { suspects.len() };
            let values: Vec<_> = suspects.iter().take(count).map(|(one, _)| one.text.clone()).collect();
            if values.is_empty() {
                break;
            }
            filled.withheld.extend(values);
            filled.fill();
        }
        Ok(filled)
    }

    fn fill(&mut self) {
        (self.text, self.places) = (String::new(), Vec::new());
        let mut copied = 0;
        for (index, substitution) in self.substitutions.iter().enumerate() {
            self.text += &self.written[copied..substitution.source.start];
            let start = self.text.len();
            match self.withheld.contains(&substitution.text) {
                true => self.text += &stand_in(index),
                false => self.text += &substitution.text,
            }
            self.places.push(start..self.text.len());
            copied = substitution.source.end;
        }
        self.text += &self.written[copied..];
    }

    pub(super) fn without_stand_ins(&self, text: &str) -> String {
        let indexes = text.split("fnsmith").skip(1).filter_map(|rest| rest.split_once("variable")?.0.parse().ok());
        let fill = |text: String, index: usize| match self.substitutions.get(index) {
            Some(substitution) => text.replace(&stand_in(index), &substitution.text),
            None => text,
        };
        indexes.fold(text.into(), fill)
    }

    /// A value that was read from `text`, with every variable in it.
    pub(super) fn complete(&self, value: Value) -> Value {
        match value {
            _ if self.withheld.is_empty() => value,
            Value::String(text) => self.without_stand_ins(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.complete(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, value)| (self.without_stand_ins(&key), self.complete(value))).collect()
            }
            other => other,
        }
    }

    /// The variables that are not set, each with every word of `words` that it is in or comes after. One in a comment
    /// has none.
    pub(super) fn unset<'w>(&self, words: &'w [Word<'w>]) -> Vec<(&str, &'w Word<'w>)> {
        let mut in_order: Vec<_> = words.iter().collect();
        in_order.sort_by_key(|word| word.span.start);
        let mut found = Vec::new();
        for (substitution, place) in
            self.substitutions.iter().zip(&self.places).filter(|(one, _)| !one.unset.is_empty())
        {
            let before = &in_order[..in_order.partition_point(|word| word.span.start <= place.start)];
            let Some(last) = before.last() else { continue };
            let since = self.text.get(last.span.end..place.start).unwrap_or_default();
            if since.rsplit('\n').next().is_some_and(|line| line.contains('#')) {
                continue;
            }
            for word in before.iter().rev().take_while(|word| word.span == last.span) {
                found.extend(substitution.unset.iter().map(|name| (name.as_str(), *word)));
            }
        }
        found
    }

    /// Where a span of `text` was written. A value that it has a part of counts whole.
    pub(super) fn written_at(&self, span: Range<usize>) -> Range<usize> {
        self.around(span.start).start..self.around(span.end).end
    }

    pub(super) fn as_written(&self, span: Range<usize>) -> &str {
        &self.written[self.written_at(span)]
    }

    /// The written offset as an empty range, or the whole `${…}` that `offset` is inside.
    fn around(&self, offset: usize) -> Range<usize> {
        let Some(last) = self.places.partition_point(|place| place.start < offset).checked_sub(1) else {
            return offset..offset;
        };
        let (place, source) = (&self.places[last], &self.substitutions[last].source);
        match offset.checked_sub(place.end) {
            Some(beyond) => source.end + beyond..source.end + beyond,
            None => source.clone(),
        }
    }

    /// The values from the environment that a span of `text` has some of.
    pub(super) fn private_values(&self, span: &Range<usize>) -> impl Iterator<Item = &str> {
        let first = self.places.partition_point(|place| place.end <= span.start);
        let touched =
            self.places[first..].iter().take_while(|place| place.start < span.end).zip(&self.substitutions[first..]);
        touched.filter(|(place, one)| one.is_private && !place.is_empty()).map(|(_, one)| one.text.as_str())
    }

    /// An error of the parser's, as it is to be shown.
    pub(super) fn syntax_error(&self, yaml::Error { mut message, mut help, span }: yaml::Error) -> yaml::Error {
        let written = self.written_at(span.clone());
        if let Some(quote) = message.find('`').filter(|_| self.private_values(&span).next().is_some()) {
            message = format!("{}`{}`", &message[..quote], &self.written[written.clone()]);
        }
        if message.contains("escape") && self.substitutions.iter().any(|one| one.text == "\\") {
            help =
                "as in faas-cli, `\\\\` becomes `\\` before the YAML is read; use single quotes, or write `\\\\\\\\`";
        }
        yaml::Error { message, help, span: written }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(written: &str) -> Filled {
        let variables = [("PEM", "first \"line\"\nsecond: [line"), ("LIST", "s3cr3t, other"), ("N", "7")];
        let environment = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, v)| v.to_string());
        Filled::new(written, &environment).unwrap()
    }

    #[test]
    fn only_a_value_that_would_break_the_file_stays_text_and_places_are_those_written() {
        let written = "b: [${N}, x${LIST}]\na: ${PEM}\nc: [${LIST}]\n";
        let filled = filled(written);
        let root = yaml::read(&filled.text).unwrap().unwrap();
        let expected =
            json!({"a": "first \"line\"\nsecond: [line", "b": [7, "xs3cr3t", "other"], "c": ["s3cr3t", "other"]});
        assert_eq!(filled.complete(root.to_value()), expected);
        let place = |path: &str| &written[filled.written_at(root.locate(&path.parse().unwrap()))];
        assert_eq!(["a", "b[0]", "b[1]", "c[1]"].map(place), ["a: ${PEM}", "${N}", "x${LIST}", "${LIST}"]);
    }

    #[test]
    fn an_unset_variable_is_found_wherever_it_stands_but_in_a_comment() {
        let filled = filled("a: &a ${A}x # ${NO}\n# ${NO}\nb: ${B}\nc: 'c'${C}\n${D}\nd: *a\ne: '#${E}'\n");
        let root = yaml::read(&filled.text).unwrap().unwrap();
        let words = root.words();
        let found: Vec<_> = filled.unset(&words).iter().map(|(name, word)| format!("{name} {}", word.path)).collect();
        assert_eq!(found, ["A d", "A a", "B b", "C c", "D c", "E e"]);
    }
}
