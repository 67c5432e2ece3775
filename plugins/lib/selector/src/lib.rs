//! Label selectors, in both of Kubernetes's spellings.

use std::{collections::BTreeMap, str::FromStr};

use fnsmith_sdk::{
    Diagnostic, field,
    names::{self, Check},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// Refuses what Kubernetes would, with a place in the selector at `at`.
    pub fn check(&self, at: &str) -> Result<(), Diagnostic> {
        let fits = |text: &str, rule: fn(&str) -> Check, at: &str| {
            rule(text).map_err(|help| Diagnostic::error(format!("no label can have `{text}`")).at(at).help(help))
        };
        for (key, value) in &self.match_labels {
            let at = field(&format!("{at}.matchLabels"), key);
            fits(key, names::label_key, &at)?;
            fits(value, names::label_value, &at)?;
        }
        for (index, Requirement { key, operator, values }) in self.match_expressions.iter().enumerate() {
            let at = format!("{at}.matchExpressions[{index}]");
            fits(key, names::label_key, &at)?;
            values.iter().try_for_each(|value| fits(value, names::label_value, &at))?;
            let (cause, help) = match operator {
                Operator::In | Operator::NotIn if values.is_empty() => ("needs", "add them, or use `Exists`"),
                Operator::Exists | Operator::DoesNotExist if !values.is_empty() => {
                    ("takes no", "remove them, or use `In`")
                }
                _ => continue,
            };
            return Err(Diagnostic::error(format!("`{operator:?}` {cause} `values`")).at(at).help(help));
        }
        Ok(())
    }

    /// The labels that it looks at.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|requirement| &requirement.key))
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.match_labels.iter().all(|(key, value)| labels[key] == *value)
            && self.match_expressions.iter().all(|Requirement { key, operator, values }| match operator {
                Operator::In => values.iter().any(|value| labels[key] == *value),
                Operator::NotIn => values.iter().all(|value| labels[key] != *value),
                Operator::Exists => labels.get(key).is_some(),
                Operator::DoesNotExist => labels.get(key).is_none(),
            })
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(|Requirement { key, operator, values }| match operator {
            Operator::In => format!("{key} in ({})", values.join(",")),
            Operator::NotIn => format!("{key} notin ({})", values.join(",")),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
        });
        f.write_str(&labels.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

/// As `kubectl --selector` takes it.
impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        let parse = |term: &str| {
            requirement(term.trim()).ok_or_else(|| {
                format!("`{term}` is no label requirement; write it like `a=b`, `a!=b`, `a in (b,c)`, `a` or `!a`")
            })
        };
        Ok(Self { match_labels: BTreeMap::new(), match_expressions: terms.map(parse).collect::<Result<_, _>>()? })
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let binary = [("!=", Operator::NotIn), ("==", Operator::In), ("=", Operator::In)];
    let (key, operator, values) = if let Some((head, set)) = term.split_once('(') {
        let (key, word) = head.trim().rsplit_once(' ')?;
        let operator =
            [("in", Operator::In), ("notin", Operator::NotIn)].into_iter().find(|(name, _)| *name == word)?.1;
        (key, operator, set.strip_suffix(')')?.split(',').collect())
    } else if let Some(((key, value), operator)) =
        binary.into_iter().find_map(|(sign, op)| Some((term.split_once(sign)?, op)))
    {
        (key, operator, vec![value])
    } else {
        term.strip_prefix('!')
            .map_or((term, Operator::Exists, Vec::new()), |key| (key, Operator::DoesNotExist, Vec::new()))
    };
    let values: Vec<String> = values.into_iter().map(|value| value.trim().into()).collect();
    let valid = names::label_key(key.trim()).is_ok() && values.iter().all(|value| names::label_value(value).is_ok());
    valid.then(|| Requirement { key: key.trim().into(), operator, values })
}

#[cfg(test)]
mod tests {
    use super::Selector;

    #[test]
    fn every_operator_selects_as_kubectl_does() {
        let labels = serde_json::json!({"a": "1", "b": "2"});
        for (text, expected) in [
            ("a=1,b==2", true),
            ("a!=1", false),
            ("c!=1", true),
            ("a in (0, 1),b", true),
            ("a notin (1)", false),
            ("!a", false),
        ] {
            assert_eq!(text.parse::<Selector>().unwrap().matches(&labels), expected, "{text}");
        }
        assert!("a in (1".parse::<Selector>().is_err());
    }
}
