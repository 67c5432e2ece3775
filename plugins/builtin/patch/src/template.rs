//! `${CEL}` in strings. A string that is one expression takes its type; `$${` is a plain `${`.

use std::collections::BTreeMap;

use fnsmith_cel::Expression;
use fnsmith_sdk::{Diagnostic, Result, Value, field};
use serde::{Deserialize, Serialize};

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

impl Templates {
    pub(crate) fn compile(&mut self, template: &Value, at: &str, variables: &[&str]) -> Result<()> {
        match template {
            Value::Object(fields) => {
                fields.iter().try_for_each(|(key, value)| self.compile(value, &field(at, key), variables))
            }
            Value::Array(items) => items
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| self.compile(item, &format!("{at}[{index}]"), variables)),
            Value::String(text) => parts(text).map_err(|error| error.at(at))?.into_iter().try_for_each(|part| {
                let Part::Cel(source) = part else { return Ok(()) };
                let expression = self.0.entry(source.into()).or_insert_with(|| Expression::Source(source.into()));
                let help = format!("the variables are {}; for a plain `${{`, write `$${{`", variables.join(", "));
                expression.compile(variables).map_err(|error| error.at(at).help(help))
            }),
            _ => Ok(()),
        }
    }

    pub(crate) fn fill(
        &self,
        template: &Value,
        evaluate: &mut dyn FnMut(&Expression) -> Result<Value>,
    ) -> Result<Value> {
        match template {
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| Ok((key.clone(), self.fill(value, evaluate)?))).collect()
            }
            Value::Array(items) => items.iter().map(|item| self.fill(item, evaluate)).collect(),
            Value::String(text) if text.contains("${") => {
                let values = parts(text)?.into_iter().map(|part| match part {
                    Part::Text(text) => Ok(text.into()),
                    Part::Cel(source) => evaluate(&self.0[source]),
                });
                Ok(match &mut values.collect::<Result<Vec<Value>>>()?[..] {
                    [only] => only.take(),
                    several => several
                        .iter()
                        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                        .collect::<String>()
                        .into(),
                })
            }
            literal => Ok(literal.clone()),
        }
    }
}
