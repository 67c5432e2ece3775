//! Denies, warns or audits by CEL rules, and by Kubernetes's admission policies.
//!
//! Either only finds a [`Breach`](breach::Breach). What follows from that is decided in one place, with the exceptions.

mod admission;
mod blame;
mod breach;
mod exception;
mod message;
mod rule;

use fnsmith_cel::{Compiler, Evaluator, Variable};
use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Review, Step, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{exception::Exception, rule::Rule};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// Values that rules read as `variables.NAME`. Each may read those before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variables: Vec<Variable>,
    rules: Option<Vec<Rule>>,
    /// ValidatingAdmissionPolicy documents, their bindings, and any of their params.
    #[serde(skip_serializing_if = "Option::is_none")]
    admission_policies: Option<Vec<Value>>,
    /// Leave to break a rule, for a time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exceptions: Vec<Exception>,
    /// What becomes of `admission_policies` at load.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    loaded: Vec<admission::Policy>,
}

impl Config {
    fn compile(&mut self) -> Result<Review> {
        if self.rules.is_none() && self.admission_policies.is_none() {
            return Err(Diagnostic::error("there is neither `rules` nor `admissionPolicies`").help("add one of them"));
        }
        let mut compiler = Compiler::new(&rule::NAMES, &std::mem::take(&mut self.variables))?;
        for (index, rule) in self.rules.iter_mut().flatten().enumerate() {
            rule.compile(&mut compiler, &format!("rules[{index}]"))?;
        }
        let mut review = compiler.review();
        review.rules = self.rules.iter().flatten().map(Rule::describe).collect();
        if let Some(documents) = self.admission_policies.take() {
            self.loaded = admission::load(documents, &mut review)?;
        }
        for (index, exception) in self.exceptions.iter().enumerate() {
            exception.add_to(&mut review.rules, &format!("exceptions[{index}]"))?;
        }
        Ok(review)
    }
}

struct Policy;

impl Plugin for Policy {
    type Config = Config;

    fn describe() -> Description {
        fnsmith_cel::start();
        let mut description = Description::policy("policy", env!("CARGO_PKG_VERSION"));
        description.reports_expiry = true;
        description
    }

    fn prepare(config: &mut Config) -> Result<()> {
        config.compile().map(drop)
    }

    fn review(mut config: Config) -> Review {
        config.compile().unwrap_or_default()
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut evaluator = Evaluator::default();
        let rules = config.rules.iter().flatten();
        let mut breaches: Vec<_> = rules.filter_map(|rule| rule.check(&mut evaluator, step)).collect();
        breaches.extend(admission::check(&config.loaded, &mut evaluator, step)?);
        for breach in breaches {
            breach.enforce(&config.exceptions, step);
        }
        evaluator.report(step);
        Ok(())
    }
}

fnsmith_sdk::export!(Policy);

#[cfg(test)]
mod tests;
