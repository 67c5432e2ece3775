//! CEL for plugins. Parsing costs more than all the rest of a call, so an [`Expression`] is parsed
//! at load and serializes as its syntax tree.

mod convert;
mod tree;

use std::{borrow::Cow, sync::Arc};

use cel::{Context, Env, ExecutionError, extensions};
use fnsmith_sdk::{Diagnostic, Result, Value};
use serde::{Deserialize, Serialize};

use crate::tree::Op;

/// A string in the config, and a syntax tree once [compiled](Self::compile).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Expression {
    Source(String),
    Compiled(Compiled),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Compiled {
    source: String,
    /// The tree, as JSON text: it passes through the config's deserializer as one string.
    tree: String,
    variables: Vec<String>,
    needs_extensions: bool,
}

impl schemars::JsonSchema for Expression {
    fn schema_name() -> Cow<'static, str> {
        "CelExpression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string"})
    }
}

fn environment(with_extensions: bool) -> Arc<Env> {
    let mut env = Env::stdlib();
    if with_extensions {
        // These fail only if added twice.
        let _ = (env.add_extension(extensions::strings), env.add_extension(extensions::lists));
    }
    Arc::new(env)
}

impl Expression {
    /// Parses it, and checks that it names only `variables` and functions that exist.
    pub fn compile(&mut self, variables: &[&str]) -> Result<()> {
        let Self::Source(source) = self else { return Ok(()) };
        let (plain, extended) = (environment(false), environment(true));
        let program = extended.compile(source).map_err(|errors| {
            let first =
                errors.errors.first().map(|error| format!(" at {}:{}: {}", error.pos.0, error.pos.1, error.msg));
            Diagnostic::error(format!("the CEL expression `{}` is invalid{}", source.trim(), first.unwrap_or_default()))
        })?;
        let ops = tree::flatten(program.expression())?;
        let named = tree::free_variables(&ops);
        let is_built_in =
            |name: &str| Context::with_env(extended.clone()).resolve(&tree::build(vec![Op::Name(name.into())])).is_ok();
        if let Some(unknown) =
            named.iter().find(|name| !variables.contains(&name.as_str()) && *name != "optional" && !is_built_in(name))
        {
            let error = Diagnostic::error(format!("`{unknown}` is no variable, in `{}`", source.trim()));
            return Err(error.help(format!("use {}", variables.join(", "))));
        }
        // A call with null arguments fails in any case, but in one way only if there is no such function.
        let is_unknown = |env: &Arc<Env>, call: &Op| {
            let result = tree::probe(call).map(|probe| Context::with_env(env.clone()).resolve(&probe));
            matches!(result, Some(Err(ExecutionError::UndeclaredReference(_))))
        };
        let has_namespace = named.iter().any(|name| name == "optional");
        if let Some(Op::Call(name, ..)) = ops.iter().find(|op| !has_namespace && is_unknown(&extended, op)) {
            return Err(Diagnostic::error(format!("`{name}` is no function, in `{}`", source.trim()))
                .help("check its spelling"));
        }
        *self = Self::Compiled(Compiled {
            needs_extensions: ops.iter().any(|op| is_unknown(&plain, op)),
            tree: tree::encode(&ops),
            variables: named.into_iter().filter(|name| variables.contains(&name.as_str())).collect(),
            source: source.trim().into(),
        });
        Ok(())
    }
}

/// Evaluates expressions. It builds nothing before an expression needs it.
#[derive(Default)]
pub struct Evaluator {
    /// Without and with the extensions, each with the variables that it holds.
    contexts: [Option<(Context<'static, 'static>, Vec<String>)>; 2],
}

impl Evaluator {
    /// `variable` is asked once for each variable that is used, until it is [forgotten](Self::forget).
    pub fn value<'a>(&mut self, expression: &Expression, variable: &dyn Fn(&str) -> Cow<'a, Value>) -> Result<Value> {
        let Expression::Compiled(compiled) = expression else {
            return Err(Diagnostic::error("an expression was not compiled"));
        };
        let slot = &mut self.contexts[usize::from(compiled.needs_extensions)];
        let (context, held) =
            slot.get_or_insert_with(|| (Context::with_env(environment(compiled.needs_extensions)), Vec::new()));
        for name in &compiled.variables {
            if !held.contains(name) {
                context.add_variable_from_value(name, convert::to_cel(&variable(name)));
                held.push(name.clone());
            }
        }
        let failed = |cause: String| Diagnostic::error(format!("`{}` failed: {cause}", compiled.source));
        match context.resolve(&tree::build(tree::decode(&compiled.tree))) {
            Ok(value) => convert::to_json(&value).ok_or_else(|| failed("its value has no JSON form".into())),
            Err(error @ ExecutionError::NoSuchKey(_)) => {
                Err(failed(error.to_string()).help("guard it with `has(a.b)`, `'k' in a` or `a.?b.orValue(c)`"))
            }
            Err(error) => Err(failed(error.to_string())),
        }
    }

    pub fn holds<'a>(&mut self, expression: &Expression, variable: &dyn Fn(&str) -> Cow<'a, Value>) -> Result<bool> {
        let value = self.value(expression, variable)?;
        value
            .as_bool()
            .ok_or_else(|| Diagnostic::error(format!("a condition gave `{value}`")).help("make it true or false"))
    }

    pub fn forget(&mut self, variable: &str) {
        self.contexts.iter_mut().flatten().for_each(|(_, held)| held.retain(|name| name != variable));
    }
}

/// Instances end with the call, so taking the contexts apart would only cost time.
#[cfg(target_arch = "wasm32")]
impl Drop for Evaluator {
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.contexts));
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use fnsmith_sdk::{Result, Value, json};

    use super::{Evaluator, Expression};

    fn evaluate(source: &str) -> Result<Value> {
        let mut expression = Expression::Source(source.into());
        expression.compile(&["object"])?;
        let saved: Expression = fnsmith_sdk::parse(&json!(expression), "")?;
        Evaluator::default().value(&saved, &|_| Cow::Owned(json!({"n": 2, "list": ["a/b", "c"]})))
    }

    #[test]
    fn every_kind_of_node_survives_being_saved() {
        for (source, expected) in [
            ("object.n + 1 > 2 ? 1.5 : 0.0", json!(1.5)),
            ("object.list.map(x, x.split('/')[0]).filter(x, x != 'c')", json!(["a"])),
            ("{'a': [1u, null, has(object.no)], ?'b': object.?no}", json!({"a": [1, null, false]})),
            ("object.?no.orValue(string(b'x')).matches('^x$') && type(1) == int", json!(true)),
        ] {
            assert_eq!(evaluate(source), Ok(expected), "{source}");
        }
    }

    #[test]
    fn mistakes_are_found_at_load() {
        for (source, words) in [
            ("1 +", "invalid at 1:4"),
            ("objekt.n", "`objekt` is no variable"),
            ("'a'.startswith('a')", "`startswith` is no function"),
            ("[1].all(x, true) && x", "`x` is no variable"),
        ] {
            let error = Expression::Source(source.into()).compile(&["object"]).unwrap_err();
            assert!(error.message.contains(words), "{error}");
        }
    }
}
