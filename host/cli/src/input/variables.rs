//! A stack file with its variables filled in, and the way back to what was written.
//!
//! Variables hold tokens and keys, and messages end up in CI logs. So a message points into the file as it was
//! written, and has a variable's `${…}` in the place of its value.

mod operation;
mod substitute;

use std::ops::Range;

use fnsmith_object::yaml;
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use self::substitute::{Environment, Error, Substitution};

/// A shorter value is hidden only inside quotes, since it may well be part of an ordinary word.
const TELLING_LENGTH: usize = 4;

pub(super) struct Filled {
    /// What is read as YAML.
    pub(super) text: String,
    written: String,
    substitutions: Vec<Substitution>,
    /// Whether `text` has stand-ins for values that YAML may take for more than text.
    has_stand_ins: bool,
}

/// Plain text in any place of a YAML document.
fn stand_in(index: usize) -> String {
    format!("fnsmith{index}variable")
}

fn may_break_yaml(substitution: &Substitution) -> bool {
    substitution.is_private && !substitution.text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
}

impl Filled {
    /// As faas-cli does, it fills the values in before parsing. If that gives no YAML, they go in afterwards.
    pub(super) fn new(written: &str, environment: Environment<'_>) -> Result<Self, Error> {
        let substitutions = substitute::find(written, environment)?;
        let mut filled = Self { text: String::new(), written: written.into(), substitutions, has_stand_ins: false };
        filled.text = filled.text_with(|_| false);
        if yaml::read(&filled.text).is_err() {
            filled.has_stand_ins = true;
            filled.text = filled.text_with(|_| false);
        }
        Ok(filled)
    }

    /// What stands in `text` for one substitution.
    fn replacement(&self, index: usize) -> String {
        let substitution = &self.substitutions[index];
        if self.has_stand_ins && may_break_yaml(substitution) { stand_in(index) } else { substitution.text.clone() }
    }

    /// With further stand-ins, for the substitutions that `picks`.
    fn text_with(&self, picks: impl Fn(&Substitution) -> bool) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for (index, substitution) in self.substitutions.iter().enumerate() {
            text += &self.written[copied..substitution.source.start];
            text += &if picks(substitution) { stand_in(index) } else { self.replacement(index) };
            copied = substitution.source.end;
        }
        text + &self.written[copied..]
    }

    /// The substitutions whose stand-ins are in `text`.
    fn standing_in(&self, text: &str) -> Vec<(String, &Substitution)> {
        let indexes = text.split("fnsmith").skip(1).filter_map(|rest| rest.split_once("variable")?.0.parse().ok());
        indexes.filter_map(|index: usize| Some((stand_in(index), self.substitutions.get(index)?))).collect()
    }

    pub(super) fn without_stand_ins(&self, text: &str) -> String {
        let fill = |text: String, (stand_in, substitution): (String, &Substitution)| {
            text.replace(&stand_in, &substitution.text)
        };
        self.standing_in(text).into_iter().fold(text.into(), fill)
    }

    /// A value that was read from `text`, with every variable in it.
    pub(super) fn complete(&self, value: Value) -> Value {
        match value {
            _ if !self.has_stand_ins => value,
            Value::String(text) => self.without_stand_ins(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.complete(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, value)| (self.without_stand_ins(&key), self.complete(value))).collect()
            }
            other => other,
        }
    }

    /// The stack with a stand-in for each substitution that lacks a variable, if there is such a one.
    pub(super) fn marking_unset(&self) -> Option<Value> {
        let lacks_variable = |substitution: &Substitution| !substitution.unset.is_empty();
        self.substitutions.iter().find(|substitution| lacks_variable(substitution))?;
        Some(yaml::read(&self.text_with(lacks_variable)).ok()??.to_text_value())
    }

    /// The variables that a text of [`marking_unset`](Self::marking_unset) lacks.
    pub(super) fn unset_in(&self, text: &str) -> Vec<&String> {
        self.standing_in(text).into_iter().flat_map(|(_, substitution)| &substitution.unset).collect()
    }

    /// Where a span of `text` was written.
    pub(super) fn written_at(&self, span: Range<usize>) -> Range<usize> {
        self.around(span.start).start..self.around(span.end).end
    }

    /// The written offset as an empty range, or the whole `${…}` that `offset` is inside.
    fn around(&self, offset: usize) -> Range<usize> {
        let (mut in_text, mut in_written) = (0, 0);
        for (index, Substitution { source, .. }) in self.substitutions.iter().enumerate() {
            let start = in_text + source.start - in_written;
            if offset <= start {
                break;
            }
            (in_text, in_written) = (start + self.replacement(index).len(), source.end);
            if offset < in_text {
                return source.clone();
            }
        }
        let exact = in_written + offset - in_text;
        exact..exact
    }

    pub(super) fn hide_in(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.message = self.hide(&diagnostic.message);
        diagnostic.help = diagnostic.help.map(|help| self.hide(&help).into());
        diagnostic.field = diagnostic.field.map(|field| self.hide(&field).into());
        diagnostic
    }

    /// `message` with no variable's value.
    pub(super) fn hide(&self, message: &str) -> String {
        let mut private: Vec<_> = self.substitutions.iter().filter(|one| one.is_private).collect();
        // One value may be part of another.
        private.sort_by_key(|one| std::cmp::Reverse(one.text.len()));
        private.into_iter().fold(self.without_stand_ins(message), |message, one| self.hide_one(message, one))
    }

    fn hide_one(&self, mut message: String, Substitution { source, text: value, .. }: &Substitution) -> String {
        let expression = &self.written[source.clone()];
        let is_secret = |text: &str| !self.written.contains(text);
        let parts = [value.as_str()].into_iter().chain(value.lines()).map(str::trim);
        for part in parts.filter(|part| part.len() >= TELLING_LENGTH && is_secret(part)) {
            let (in_json, in_rust) = (Value::from(part).to_string(), format!("{part:?}"));
            for form in [part, &in_json[1..in_json.len() - 1], &in_rust[1..in_rust.len() - 1]] {
                message = message.replace(form, expression);
            }
        }
        for quote in ['`', '"'] {
            let mut spans: Vec<String> = message.split(quote).map(Into::into).collect();
            for span in spans.iter_mut().skip(1).step_by(2).filter(|span| is_secret(span) && !value.is_empty()) {
                // A message may quote only a part of a value, or cut it short.
                let uncut = span.trim_end_matches(['.', '…']);
                if !uncut.is_empty() && value.contains(uncut) {
                    *span = expression.into();
                } else if self.text.contains(&*span) {
                    *span = span.replace(value, expression);
                }
            }
            message = spans.join(&quote.to_string());
        }
        message
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(written: &str) -> Filled {
        let variables = [("PEM", "first \"line\"\nsecond: [line"), ("TOKEN", "s3cr3t,other"), ("N", "7")];
        let environment = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, v)| v.to_string());
        Filled::new(written, &environment).unwrap()
    }

    #[test]
    fn a_value_that_would_break_the_file_stays_text_and_places_are_those_written() {
        let written = "a: ${PEM}\nb: [${N}, x${TOKEN}]\n";
        let filled = filled(written);
        let root = yaml::read(&filled.text).unwrap().unwrap();
        let expected = json!({"a": "first \"line\"\nsecond: [line", "b": [7, "xs3cr3t,other"]});
        assert_eq!(filled.complete(root.to_value()), expected);
        let place = |path: &str| &written[filled.written_at(root.locate(&path.parse().unwrap()))];
        assert_eq!(["a", "b[0]", "b[1]"].map(place), ["a: ${PEM}", "${N}", "x${TOKEN}"]);
    }

    #[test]
    fn a_value_is_hidden_whole_in_part_escaped_or_short() {
        let filled = filled("a: ${PEM}\nb: ${TOKEN}\nc: ${N}x\n");
        for (message, expected) in [
            ("`s3cr3t,other:latest` is wrong", "`${TOKEN}:latest` is wrong"),
            ("`s3cr3t` is wrong", "`${TOKEN}` is wrong"),
            ("\"s3c...\" is wrong", "\"${TOKEN}\" is wrong"),
            (r#"got "first \"line\"\nsecond: [line""#, "got \"${PEM}\""),
            ("`7x` is no size of 7 bits, such as `127Mi`", "`${N}x` is no size of 7 bits, such as `127Mi`"),
        ] {
            assert_eq!(filled.hide(message), expected);
        }
    }
}
