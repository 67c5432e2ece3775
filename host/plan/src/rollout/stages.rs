//! The stages that a platform team has set out: which Functions each has, its wait and its pin.

use std::{sync::Arc, time::Duration};

use fnsmith_object::{Object, printable, selector::Selector, sha256, suggestion, yaml};
use fnsmith_sdk::{Diagnostic, names};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// In the operator's namespace.
pub const STAGES_CONFIG_MAP: &str = "fnsmith-stages";
const STAGES_KEY: &str = "stages.yaml";
/// The last stage, which has the Functions that no other matches.
pub const REST: &str = "rest";
const KEYS: [&str; 6] = ["name", "namespaces", "namespaceSelector", "selector", "after", "revision"];
/// Each has a part of the saved state, and all must fit one ConfigMap.
const MOST_STAGES: usize = 12;
/// As many digits as `fnsmith rollout history` shows, so that a later revision does not share them.
const SHORTEST_PIN: usize = 12;

pub type StageName = Arc<str>;

/// A matcher that is left out matches every Function.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stage {
    name: StageName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    namespaces: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    namespace_selector: Option<Selector>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    selector: Option<Selector>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    after: Option<String>,
    /// The start of a revision's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
}

/// As they are written. [`REST`] is listed only to give it a wait or a pin.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Stages(Vec<Stage>);

impl PartialEq for Stages {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && (self.is_empty() || json!(self) == json!(other))
    }
}

impl Stages {
    /// The error has the place, the cause and the remedy.
    pub fn read(config_map: &Value) -> Result<Self, String> {
        let Some(text) = config_map["data"][STAGES_KEY].as_str() else {
            return Err(format!("the ConfigMap {STAGES_CONFIG_MAP} has no `{STAGES_KEY}`; add that key, or delete it"));
        };
        let text = text.trim_start_matches('\u{feff}');
        let describe = |offset: usize, error: Diagnostic| {
            let line = text[..text.floor_char_boundary(offset)].matches('\n').count() + 1;
            let field = error.field.map(|field| format!(", at {field}")).unwrap_or_default();
            let help = error.help.unwrap_or_else(|| "correct it".into());
            printable(&format!("{STAGES_KEY}, line {line}{field}: {}; {help}", error.message))
        };
        let node = yaml::read(text)
            .map_err(|error| describe(error.span.start, Diagnostic::error(error.message).help(error.help)))?;
        let Some(node) = node else { return Ok(Self::default()) };
        // A revision's name may look like a number.
        Self::from_value(&node.to_text_value()).map_err(|error| {
            let path = error.field.as_deref().and_then(|field| field.parse().ok()).unwrap_or_default();
            describe(node.locate(&path).start, error)
        })
    }

    /// Tells whether the operator has seen this ConfigMap. Empty if there is none.
    pub fn fingerprint(config_map: Option<&Value>) -> String {
        config_map.map(|found| sha256(found["data"].to_string().as_bytes())).unwrap_or_default()
    }

    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let items = match value {
            Value::Null => return Ok(Self::default()),
            Value::Array(items) => items,
            _ => return Err(Diagnostic::error("the stages must be a list").help("start each with `- name:`")),
        };
        if items.len() > MOST_STAGES {
            return Err(Diagnostic::error(format!("there are more than {MOST_STAGES} stages")).help("join some"));
        }
        let mut stages = Self::default();
        for (index, item) in items.iter().enumerate() {
            let at = format!("[{index}]");
            let stage = Stage::from_value(item, &at)?;
            if stages.get(&stage.name).is_some() {
                let error = Diagnostic::error(format!("there is a stage `{}` already", stage.name));
                return Err(error.at(format!("{at}.name")).help("rename one"));
            }
            if *stage.name == *REST && (index + 1 < items.len() || stage.has_matcher()) {
                let error = Diagnostic::error(format!("`{REST}` has the Functions that no other stage matches"));
                return Err(error.at(at).help("list it last and with only `after` or `revision`, or use another name"));
            }
            stages.0.push(stage);
        }
        Ok(stages)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In their order. The last is [`REST`].
    pub fn names(&self) -> Vec<StageName> {
        self.before_rest().map(|stage| stage.name.clone()).chain([REST.into()]).collect()
    }

    fn before_rest(&self) -> impl DoubleEndedIterator<Item = &Stage> {
        self.0.iter().filter(|stage| *stage.name != *REST)
    }

    fn get(&self, name: &str) -> Option<&Stage> {
        self.0.iter().find(|stage| *stage.name == *name)
    }

    /// The start of the name of the revision that the stage is pinned to.
    pub fn pin(&self, stage: &str) -> Option<&str> {
        self.get(stage)?.revision.as_deref()
    }

    /// Each pinned stage, with its pin.
    pub fn pins(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|stage| Some((&*stage.name, stage.revision.as_deref()?)))
    }

    /// The stage's wait, as it is written.
    pub fn after(&self, stage: &str) -> Option<&str> {
        self.get(stage)?.after.as_deref()
    }

    pub(super) fn wait(&self, stage: &str) -> Duration {
        self.after(stage).and_then(duration).unwrap_or_default()
    }

    /// Whether [`of`](Self::of) needs the labels of a Function's Namespace.
    pub fn reads_namespaces(&self) -> bool {
        self.0.iter().any(|stage| stage.namespace_selector.is_some())
    }

    /// The last stage that matches the Function.
    pub fn of(&self, function: &Value, namespace_labels: &Value) -> StageName {
        let matches = |stage: &&Stage| {
            stage.namespaces.as_ref().is_none_or(|names| names.iter().any(|name| name == function.namespace()))
                && stage.namespace_selector.as_ref().is_none_or(|selector| selector.matches(namespace_labels))
                && stage.selector.as_ref().is_none_or(|selector| selector.matches(function.labels()))
        };
        self.before_rest().rfind(matches).map_or_else(|| REST.into(), |stage| stage.name.clone())
    }
}

fn duration(text: &str) -> Option<Duration> {
    text.parse::<SignedDuration>().ok()?.try_into().ok()
}

impl Stage {
    fn from_value(item: &Value, at: &str) -> Result<Self, Diagnostic> {
        for (key, value) in item.as_object().into_iter().flatten() {
            let place = fnsmith_sdk::field(at, key);
            if !KEYS.contains(&key.as_str()) {
                return Err(Diagnostic::error(format!("unknown key `{key}`")).at(place).help(suggestion(key, KEYS)));
            }
            // A template that has left it blank must neither unpin a stage nor give it every Function.
            if value.is_null() {
                return Err(Diagnostic::error(format!("`{key}` has no value"))
                    .at(place)
                    .help("give one, or remove it"));
            }
            if value.is_string() && key.to_lowercase().ends_with("selector") {
                let error = Diagnostic::error(format!("`{key}` is a text"));
                return Err(error.at(place).help("write a map, such as `{matchLabels: {tier: prod}}`"));
            }
        }
        let stage: Self = fnsmith_sdk::parse(item, at)?;
        stage.check(at)?;
        Ok(stage)
    }

    fn has_matcher(&self) -> bool {
        self.namespaces.is_some() || self.namespace_selector.is_some() || self.selector.is_some()
    }

    fn check(&self, at: &str) -> Result<(), Diagnostic> {
        let invalid = |key: &str, value: &str, noun: &str, help: &str| {
            Diagnostic::error(format!("`{value}` is no {noun}")).at(format!("{at}.{key}")).help(help)
        };
        names::dns_label(&self.name).map_err(|rule| invalid("name", &self.name, "name for a stage", rule))?;
        for (index, name) in self.namespaces.iter().flatten().enumerate() {
            let key = format!("namespaces[{index}]");
            names::dns_label(name).map_err(|rule| invalid(&key, name, "name of a namespace", rule))?;
        }
        for (key, selector) in [("namespaceSelector", &self.namespace_selector), ("selector", &self.selector)] {
            selector.iter().try_for_each(|selector| selector.check(&format!("{at}.{key}")))?;
        }
        if let Some(after) = self.after.as_ref().filter(|after| duration(after).is_none()) {
            return Err(invalid("after", after, "time", "write one such as `90s`, `1h30m` or `48h`"));
        }
        let is_name = |pin: &str| pin.len() >= SHORTEST_PIN && pin.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'));
        if let Some(pin) = self.revision.as_ref().filter(|pin| !is_name(pin)) {
            let help = format!("copy its {SHORTEST_PIN} characters from `fnsmith rollout history`");
            return Err(invalid("revision", pin, "name of a revision", &help));
        }
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests;
