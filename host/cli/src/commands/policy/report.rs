//! What `fnsmith policy report` has found, in the form of its JSON.

use fnsmith_object::Object;
use fnsmith_pipeline::{Pipeline, Rendered, Ruling, Verdict};
use fnsmith_sdk::{Action, Exception, ResourceField, Role};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Serialize)]
pub(super) struct Report {
    /// How many were rendered.
    pub(super) functions: usize,
    pub(super) rules: Vec<Rule>,
    /// The Functions that are refused, but not by a rule. Some rules may not have seen them.
    pub(super) unjudged: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub(super) struct Rule {
    pub(super) plugin: String,
    pub(super) rule: String,
    /// Unknown, for a plugin that does not describe its rules.
    pub(super) action: Option<Action>,
    pub(super) denied: Vec<Finding>,
    pub(super) warned: Vec<Finding>,
    pub(super) audited: Vec<Finding>,
    pub(super) excepted: Vec<Finding>,
    pub(super) exceptions: Vec<Listed>,
}

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) message: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: Box<[ResourceField]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exception: Option<Exception>,
}

/// An exception that the config has.
#[derive(Serialize)]
pub(super) struct Listed {
    #[serde(flatten)]
    pub(super) exception: Exception,
    pub(super) ended: bool,
    #[serde(skip)]
    pub(super) is_in_last_week: bool,
    /// How many break the rule under it.
    pub(super) functions: usize,
}

/// What is kept of one Function's render.
pub(super) struct Judged {
    /// Each with its plugin and rule.
    rulings: Vec<(String, String, Verdict, Finding)>,
    other_refusal: Option<Finding>,
}

impl Judged {
    pub(super) fn new(function: &Value, rendered: &Rendered) -> Self {
        let finding = |message: String| Finding {
            kind: function.group_kind().to_string(),
            namespace: function.namespace().into(),
            name: function.name().into(),
            message,
            causes: Box::default(),
            exception: None,
        };
        let of_ruling = |Ruling { plugin, rule, verdict, diagnostic, exception }: Ruling<'_>| {
            let causes = diagnostic.causes.clone();
            let finding = Finding { causes, exception: exception.cloned(), ..finding(diagnostic.to_string()) };
            (plugin.into(), rule.into(), verdict, finding)
        };
        let error = rendered.findings.iter().find(|one| one.is_error() && one.diagnostic.rule.is_none());
        Self {
            rulings: rendered.rulings().into_iter().map(of_ruling).collect(),
            other_refusal: error.map(|error| finding(error.to_string())),
        }
    }
}

impl Report {
    /// Every rule, with its exceptions for `namespace`, and no Function yet.
    pub(super) fn new(pipeline: &Pipeline, namespace: Option<&str>, now: Timestamp) -> Self {
        let mut report = Self { functions: 0, rules: Vec::new(), unjudged: Vec::new() };
        let is_of_interest = |exception: &&Exception| {
            exception.namespace.as_deref().zip(namespace).is_none_or(|(its, wanted)| its == wanted)
        };
        let listed = |exception: &Exception| {
            let left = exception.ends.parse().map_or(SignedDuration::MAX, |ends| now.duration_until(ends));
            Listed {
                exception: exception.clone(),
                ended: !left.is_positive(),
                is_in_last_week: left <= WEEK,
                functions: 0,
            }
        };
        for (entry, loaded) in pipeline.load_steps(|entry| !entry.is_default) {
            let Some(policy) = loaded.ok().filter(|loaded| loaded.description.role == Role::Policy) else { continue };
            if policy.rules().is_empty() {
                report.rule(&entry.name, &entry.name);
            }
            for described in policy.rules() {
                let rule = report.rule(&entry.name, &described.name);
                rule.action = rule.action.max(Some(described.action));
                rule.exceptions.extend(described.exceptions.iter().filter(is_of_interest).map(listed));
            }
        }
        report
    }

    pub(super) fn add(&mut self, judged: Judged) {
        self.functions += 1;
        self.unjudged.extend(judged.other_refusal);
        for (plugin, name, verdict, finding) in judged.rulings {
            let rule = self.rule(&plugin, &name);
            let used = rule.exceptions.iter_mut().find(|listed| Some(&listed.exception) == finding.exception.as_ref());
            if let Some(listed) = used {
                listed.functions += 1;
            }
            match verdict {
                Verdict::Denied => rule.denied.push(finding),
                Verdict::Warned => rule.warned.push(finding),
                Verdict::Audited => rule.audited.push(finding),
                Verdict::Excepted => rule.excepted.push(finding),
            }
        }
    }

    pub(super) fn has_denials(&self) -> bool {
        self.rules.iter().any(|rule| !rule.denied.is_empty())
    }

    /// Adds it if it is new.
    fn rule(&mut self, plugin: &str, name: &str) -> &mut Rule {
        let known = self.rules.iter().position(|rule| rule.plugin == plugin && rule.rule == name);
        let position = known.unwrap_or_else(|| {
            self.rules.push(Rule { plugin: plugin.into(), rule: name.into(), ..Rule::default() });
            self.rules.len() - 1
        });
        &mut self.rules[position]
    }
}
