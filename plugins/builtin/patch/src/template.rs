//! `${CEL}` in keys and strings. A string that is one expression takes its type; `$${` is a plain `${`.

use std::collections::BTreeMap;

use fnsmith_cel::{Compiler, Expression};
use fnsmith_sdk::{Diagnostic, Result, Value, field};
use serde::{Deserialize, Serialize};
use serde_json::Map;

/// Every expression of the config, compiled, by its source.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Templates(BTreeMap<String, Expression>);

enum Part<'a> {
    Text(&'a str),
    Cel(&'a str),
}

fn parts(mut text: &str) -> Result<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            parts.extend([Part::Text(before), Part::Text("${")]);
            text = after;
        } else {
            let end = closing_brace(after).ok_or_else(|| {
                Diagnostic::error("a `${` is not closed").help("add the `}`, or write `$${` for a plain `${`")
            })?;
            parts.extend([Part::Text(before), Part::Cel(&after[..end])]);
            text = &after[end + 1..];
        }
    }
    parts.push(Part::Text(text));
    parts.retain(|part| !matches!(part, Part::Text("")));
    Ok(parts)
}

fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut escaped) = (1, None, false);
    text.find(|c: char| {
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '{') => depth += 1,
            (None, '}') => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

/// Gives `None` for an optional that has no value.
type Evaluate<'a> = &'a mut dyn FnMut(&Expression) -> Result<Option<Value>>;

impl Templates {
    pub(crate) fn compile(&mut self, template: &Value, at: &str, compiler: &mut Compiler) -> Result<()> {
        match template {
            Value::Object(fields) => fields.iter().try_for_each(|(key, value)| {
                self.compile_text(key, &field(at, key), compiler)?;
                self.compile(value, &field(at, key), compiler)
            }),
            Value::Array(items) => (0..)
                .zip(items)
                .try_for_each(|(index, item): (usize, _)| self.compile(item, &format!("{at}[{index}]"), compiler)),
            Value::String(text) => self.compile_text(text, at, compiler),
            _ => Ok(()),
        }
    }

    fn compile_text(&mut self, text: &str, at: &str, compiler: &mut Compiler) -> Result<()> {
        for part in parts(text).map_err(|error| error.at(at))? {
            let Part::Cel(source) = part else { continue };
            let expression = self.0.entry(source.into()).or_insert_with(|| Expression::Source(source.into()));
            compiler.compile(expression, at).map_err(|error| {
                let earlier = error.help.as_ref().map(|help| format!("{help}; ")).unwrap_or_default();
                error.help(format!("{earlier}for a plain `${{`, write `$${{`"))
            })?;
        }
        Ok(())
    }

    /// `None` if the value is to be left out.
    pub(crate) fn fill(&self, template: &Value, evaluate: Evaluate<'_>) -> Result<Option<Value>> {
        match template {
            Value::Object(fields) => self.fill_map(fields, evaluate).map(|filled| Some(filled.into())),
            Value::Array(items) => {
                let filled = items.iter().filter_map(|item| self.fill(item, evaluate).transpose());
                let filled = filled.collect::<Result<Vec<_>>>()?;
                // An empty list would replace the target's.
                Ok((items.is_empty() || !filled.is_empty()).then(|| filled.into()))
            }
            Value::String(text) => self.fill_text(text, evaluate),
            literal => Ok(Some(literal.clone())),
        }
    }

    fn fill_map(&self, fields: &Map<String, Value>, evaluate: Evaluate<'_>) -> Result<Map<String, Value>> {
        let mut filled = Map::new();
        for (written, value) in fields {
            let Some(key) = self.fill_text(written, evaluate)? else { continue };
            let is_text = !key.is_object() && !key.is_array() && !key.is_null();
            let key = as_text(&key);
            // A Function's text must not steer the merge.
            if !is_text || key == "$patch" && key != *written {
                return Err(Diagnostic::error(format!("the key `{written}` gave `{key}`, which cannot be a key")));
            }
            let Some(value) = self.fill(value, evaluate)? else { continue };
            if filled.insert(key.clone(), value).is_some() {
                return Err(Diagnostic::error(format!("two keys of one map are both `{key}`")).help("keep one"));
            }
        }
        Ok(filled)
    }

    fn fill_text(&self, text: &str, evaluate: Evaluate<'_>) -> Result<Option<Value>> {
        if !text.contains("${") {
            return Ok(Some(text.into()));
        }
        let parts = parts(text)?;
        if let [Part::Cel(source)] = parts[..] {
            return evaluate(&self.0[source]);
        }
        let mut filled = String::new();
        for part in parts {
            match part {
                Part::Text(text) => filled += text,
                Part::Cel(source) => {
                    let none = || Diagnostic::error(format!("`{source}` gave no value, inside a longer string"));
                    let value = evaluate(&self.0[source])?.ok_or_else(|| none().help("add `.orValue(DEFAULT)`"))?;
                    filled += &as_text(&value);
                }
            }
        }
        Ok(Some(filled.into()))
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
