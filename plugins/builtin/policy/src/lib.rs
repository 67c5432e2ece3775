//! Denies or warns by CEL rules. A rule passes when its expression is true.

use fnsmith_cel::{Compiler, Evaluator, Expression, Scope, Variable};
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Review, Step};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const NAMES: [&str; 4] = ["object", "namespaceObject", "resources", "containers"];

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Values that rules read as `variables.NAME`. Each may read those before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variables: Vec<Variable>,
    rules: Vec<Rule>,
}

impl Config {
    fn compile(&mut self) -> Result<Review> {
        let mut compiler = Compiler::new(&NAMES, &std::mem::take(&mut self.variables))?;
        for (index, rule) in self.rules.iter_mut().enumerate() {
            if let (None, Expression::Source(source)) = (&rule.message, &rule.expression) {
                rule.message = Some(format!("`{}` must hold", source.trim()));
            }
            compiler.compile(&mut rule.expression, &format!("rules[{index}].expression"))?;
        }
        Ok(compiler.review())
    }
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    /// Over `object` (the Function), `namespaceObject`, `resources` and `containers` (of all workloads).
    expression: Expression,
    /// What the Function's owner should do.
    message: Option<String>,
    #[serde(default)]
    action: Action,
}

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Deny,
    Warn,
}

struct Policy;

impl Plugin for Policy {
    type Config = Config;

    fn describe() -> Description {
        Description::policy("policy", env!("CARGO_PKG_VERSION"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        config.compile().map(drop)
    }

    fn review(mut config: Config) -> Review {
        config.compile().unwrap_or_default()
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut evaluator = Evaluator::default();
        for Rule { name, expression, message, action } in &config.rules {
            // A rule that cannot be evaluated has not passed.
            let (verdict, reason) = match evaluator.holds(expression, Scope::from(&*step)) {
                Ok(true) => continue,
                Ok(false) => (message.clone().unwrap_or_default(), "PolicyDenied"),
                Err(error) => (error.to_string(), "PolicyFailed"),
            };
            step.report(match action {
                Action::Deny => Diagnostic::error(format!("denied by the rule `{name}`: {verdict}")).reason(reason),
                Action::Warn => Diagnostic::warning(format!("the rule `{name}` warns: {verdict}")),
            });
        }
        evaluator.report(step);
        Ok(())
    }
}

fnsmith_sdk::export!(Policy);

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{json, testing::Test};

    #[test]
    fn rules_deny_warn_and_fail_closed() {
        let rules = json!({"rules": [
            {"name": "passes", "expression": "containers.all(c, c.image == object.spec.image) && size(resources) == 1"},
            {"name": "denies", "expression": "false", "message": "no"},
            {"name": "warns", "expression": "1 > 2", "action": "warn"},
            {"name": "breaks", "expression": "object.spec.limits.cpu != ''"},
        ]});
        let output = Test::sample().config(rules).run::<super::Policy>();
        assert_eq!(output.warnings(), ["the rule `warns` warns: `1 > 2` must hold"]);
        let errors = output.errors();
        assert_eq!((errors.len(), &*errors[0]), (2, "denied by the rule `denies`: no"));
        assert!(errors[1].contains("`breaks`") && errors[1].contains("has(a.b)"), "{errors:?}");
    }
}
