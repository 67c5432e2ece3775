//! `${VAR}` and its forms, on the raw text of a stack file, as faas-cli reads them.
//!
//! A bare `$VAR` stays. `$$`, `\\` and `\/` stand for their second character.

use std::ops::Range;

use fnsmith_sdk::Diagnostic;

use super::operation;

const MAX_NESTING: usize = 32;
const ESCAPES: [&str; 3] = ["$$", "\\\\", "\\/"];
/// A longer one comes before any that it starts with.
const OPERATORS: [&str; 21] = [
    ":-", ":=", ":?", ":+", ":", "-", "=", "?", "+", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/",
];

pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;
/// With its offset in the text.
pub(crate) type Error = (usize, Box<Diagnostic>);

/// One `${…}` or escape, and what it stands for.
#[derive(Default)]
pub(super) struct Substitution {
    pub(super) source: Range<usize>,
    pub(super) text: String,
    /// Whether some of `text` may come from the environment.
    pub(super) is_private: bool,
    /// The variables that it needs, and that are not set.
    pub(super) unset: Vec<String>,
}

pub(super) fn find(text: &str, environment: Environment<'_>) -> Result<Vec<Substitution>, Error> {
    let mut reader = Reader { text, at: 0, environment, current: Substitution::default() };
    let mut all = Vec::new();
    while let Some(skipped) = reader.rest().find(['$', '\\']) {
        reader.at += skipped;
        let start = reader.at;
        let text = if let Some(escape) = reader.take_any(&ESCAPES) {
            escape[1..].into()
        } else if reader.take("${") {
            reader.variable(Turn { depth: 0, is_used: true }).map_err(|error| (start, error.into()))?
        } else {
            reader.at += 1;
            continue;
        };
        all.push(Substitution { source: start..reader.at, text, ..std::mem::take(&mut reader.current) });
    }
    Ok(all)
}

/// Where one `${…}` stands.
#[derive(Clone, Copy)]
struct Turn {
    depth: usize,
    /// It is not in a default that goes unused.
    is_used: bool,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    environment: Environment<'a>,
    /// What the variables so far have shown about the substitution under way.
    current: Substitution,
}

fn malformed(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("this `${{` {cause}"))
        .help("write `${VAR}` or `${VAR:-default}`, or `$$` for a plain `$`")
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, start: &'static str) -> bool {
        self.take_any(&[start]).is_some()
    }

    fn take_any(&mut self, starts: &[&'static str]) -> Option<&'static str> {
        let found = starts.iter().find(|start| self.rest().starts_with(*start))?;
        self.at += found.len();
        Some(found)
    }

    /// Reads on from after a `${`, to after its `}`.
    fn variable(&mut self, turn: Turn) -> Result<String, Diagnostic> {
        if turn.depth > MAX_NESTING {
            let error = Diagnostic::error(format!("variables run past the nesting limit of {MAX_NESTING}"));
            return Err(error.help("use fewer"));
        }
        let wants_length = self.take("#");
        let rest = self.rest();
        let name = &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
        self.at += name.len();
        if name.is_empty() {
            return Err(malformed("names no variable"));
        }
        let value = (self.environment)(name);
        let operator = if wants_length { "" } else { self.take_any(&OPERATORS).unwrap_or_default() };
        let result = if operator.ends_with(['-', '=', '?', '+']) {
            self.choose(name, value, operator, turn)?
        } else {
            self.current.is_private |= turn.is_used && value.is_some();
            self.current.unset.extend((turn.is_used && value.is_none()).then(|| name.into()));
            let value = value.unwrap_or_default();
            if wants_length { value.len().to_string() } else { self.change(&value, operator, turn)? }
        };
        match self.take("}") {
            true => Ok(result),
            false if self.rest().contains('}') => Err(malformed("is no known substitution")),
            false => Err(malformed("is not closed")),
        }
    }

    /// The forms that depend on whether the variable is set. These mean what they do in a shell.
    fn choose(&mut self, name: &str, value: Option<String>, operator: &str, turn: Turn) -> Result<String, Diagnostic> {
        // faas-cli takes an empty variable for unset in `${VAR=default}` too.
        let counts_empty = operator.starts_with(':') || operator == "=";
        let value = value.filter(|value| !(counts_empty && value.is_empty()));
        let is_alternative = operator.ends_with('+');
        let start = self.at;
        let word =
            self.word("}", false, Turn { is_used: turn.is_used && value.is_some() == is_alternative, ..turn })?;
        match value {
            Some(_) if is_alternative => Ok(word),
            Some(value) => {
                self.current.is_private |= turn.is_used;
                Ok(value)
            }
            None if is_alternative => Ok(String::new()),
            None if operator.ends_with('?') && turn.is_used => {
                let error = Diagnostic::error(format!("`{name}` is not set: {}", &self.text[start..self.at]));
                Err(error.help("set it in the environment"))
            }
            None => Ok(word),
        }
    }

    fn change(&mut self, value: &str, operator: &str, turn: Turn) -> Result<String, Diagnostic> {
        Ok(match operator.chars().next() {
            None => value.into(),
            Some('^' | ',') => operation::change_case(value, operator),
            Some('#' | '%') => operation::trim(value, operator, &self.word("}", false, turn)?),
            Some(':') => {
                let offset = self.word(":}", false, turn)?;
                let length = self.take(":").then(|| self.word("}", false, turn)).transpose()?;
                operation::substring(value, &offset, length.as_deref())
                    .map_err(|why| malformed(&format!("cannot be filled in, since {why}")))?
            }
            Some(_) => {
                let old = self.word("/}", true, turn)?;
                // faas-cli takes several slashes for one.
                while self.take("/") {}
                let new = (!self.rest().starts_with('}')).then(|| self.word("}", true, turn)).transpose()?;
                operation::replace(value, operator, &old, new.as_deref())
            }
        })
    }

    /// Reads an argument, up to one of `ends`.
    fn word(&mut self, ends: &str, has_escapes: bool, turn: Turn) -> Result<String, Diagnostic> {
        let mut word = String::new();
        while let Some(next) = self.rest().chars().next().filter(|next| !ends.contains(*next)) {
            if let Some(escape) = has_escapes.then(|| self.take_any(&ESCAPES)).flatten() {
                word += &escape[1..];
            } else if self.take("${") {
                word += &self.variable(Turn { depth: turn.depth + 1, ..turn })?;
            } else {
                word.push(next);
                self.at += next.len_utf8();
            }
        }
        Ok(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(text: &str) -> Result<Substitution, String> {
        let variables =
            [("SET", "val"), ("EMPTY", ""), ("SHA", "0123456789"), ("REF", "refs/heads/a.b.c"), ("UP", "ÉA")];
        let environment = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, v)| v.to_string());
        let mut found = find(text, &environment).map_err(|(_, error)| error.message)?;
        assert_eq!((found.len(), &found[0].source), (1, &(0..text.len())), "{text}");
        Ok(found.remove(0))
    }

    #[test]
    fn each_form_gives_what_faas_cli_gives() {
        let cases = r"$$ $ | \\ \ | \/ / | ${SET} val | ${#SET} 3 | ${SET^} Val | ${SET^^} VAL | ${UP,} éA | ${UP,,} éa |
            ${SHA:0:7} 0123456 | ${SHA:8} 89 | ${SHA:8:9} 89 | ${SHA:${#SET}:1} 3 | ${SHA:x} 0123456789 |
            ${REF#*/} heads/a.b.c | ${REF##*/} a.b.c | ${REF%.*} refs/heads/a.b | ${REF%%.*} refs/heads/a |
            ${REF#[p-s]?} fs/heads/a.b.c | ${SET#[} val | ${SET#*} al |
            ${REF/./-} refs/heads/a-b.c | ${REF//\//-} refs-heads-a.b.c | ${SET/a/} vl | ${SET/a//i} vil | ${SET/#v/p} pal | ${SET/%l/t} vat |
            ${EMPTY=d} d | ${NO:=a-${SET}-b} a-val-b | ${NO:-${SET^^}} VAL | ${NO:-a$$b} a$$b";
        for case in cases.split('|') {
            let (text, expected) = case.trim().split_once(' ').unwrap();
            assert_eq!(one(text).unwrap().text, expected, "{text}");
        }
    }

    #[test]
    fn forms_that_faas_cli_lacks_or_gets_wrong_mean_what_they_mean_in_a_shell() {
        for (text, expected) in
            [("${NO-d}", "d"), ("${EMPTY-d}", ""), ("${SET:+x}", "x"), ("${NO:+x}", ""), ("${SET:-${NO:?}}", "val")]
        {
            assert_eq!(one(text).unwrap().text, expected, "{text}");
        }
        assert_eq!(one("${NO:?not ${SET}}").err().unwrap(), "`NO` is not set: not ${SET}");
        for text in ["${SET", "${SET!}", "${}", "${SHA:1:-2}", &"${A:-".repeat(100_000)] {
            assert!(one(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_variable_that_is_needed_counts_as_unset() {
        for (text, unset) in [
            ("${NO}", "NO"),
            ("${NO:1}", "NO"),
            ("${A:-${B}}", "B"),
            ("${SET:-${B}}", ""),
            ("${NO:-}", ""),
            ("${EMPTY}", ""),
        ] {
            assert_eq!(one(text).unwrap().unset.join(" "), unset, "{text}");
        }
    }
}
