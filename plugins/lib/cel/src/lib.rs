//! CEL for plugins. Parsing costs more than all the rest of a call, so an [`Expression`] is parsed
//! at load and serializes as its syntax tree.

mod convert;
mod tree;
mod usage;

use std::{borrow::Cow, sync::Arc};

use cel::{Context, Env, ExecutionError, extensions};
use fnsmith_sdk::{Diagnostic, Result, Value, json};
use serde::{Deserialize, Serialize};

use crate::{tree::Op, usage::Usage};

/// Written like methods of a variable named `optional`.
const OPTIONAL_FUNCTIONS: [&str; 4] = ["of", "ofNonZeroValue", "none", "unwrap"];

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
    /// The tree and what it uses, as JSON text: it passes through the config's deserializer as one string.
    program: String,
    library: Library,
}

impl schemars::JsonSchema for Expression {
    fn schema_name() -> Cow<'static, str> {
        "CelExpression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string"})
    }
}

/// The functions that an expression needs. Registering them takes longer than most evaluations.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
enum Library {
    Operators,
    Standard,
    Extended,
}

impl Library {
    fn environment(self) -> Arc<Env> {
        let mut env = if matches!(self, Self::Operators) { Env::default() } else { Env::stdlib() };
        if matches!(self, Self::Extended) {
            // These fail only if added twice.
            let _ = (env.add_extension(extensions::strings), env.add_extension(extensions::lists));
        }
        Arc::new(env)
    }
}

impl Expression {
    /// Parses it, and checks that it names only `variables` and functions that exist.
    pub fn compile(&mut self, variables: &[&str]) -> Result<()> {
        let Self::Source(source) = self else { return Ok(()) };
        let (plain, extended) = (Library::Standard.environment(), Library::Extended.environment());
        let program = extended.compile(source).map_err(|errors| {
            let first =
                errors.errors.first().map(|error| format!(" at {}:{}: {}", error.pos.0, error.pos.1, error.msg));
            Diagnostic::error(format!("the CEL expression `{}` is invalid{}", source.trim(), first.unwrap_or_default()))
        })?;
        let ops = tree::flatten(program.expression())?;
        let usage = Usage::of(program.expression());
        let named: Vec<_> = usage.parts.keys().cloned().collect();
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
        let is_in_namespace =
            |op: &Op| has_namespace && matches!(op, Op::Call(name, ..) if OPTIONAL_FUNCTIONS.contains(&name.as_str()));
        let calls = || ops.iter().filter(|op| !is_in_namespace(op));
        if let Some(Op::Call(name, ..)) = calls().find(|op| is_unknown(&extended, op)) {
            return Err(Diagnostic::error(format!("`{name}` is no function, in `{}`", source.trim()))
                .help("check its spelling"));
        }
        let names_only_variables = named.iter().all(|name| variables.contains(&name.as_str()));
        let library = match () {
            () if calls().any(|op| is_unknown(&plain, op)) => Library::Extended,
            () if names_only_variables && ops.iter().all(|op| tree::probe(op).is_none()) => Library::Operators,
            () => Library::Standard,
        };
        let used: Vec<_> = usage.parts.into_iter().filter(|(name, _)| variables.contains(&name.as_str())).collect();
        *self =
            Self::Compiled(Compiled { program: json!([ops, used]).to_string(), library, source: source.trim().into() });
        Ok(())
    }
}

/// What a name stands for.
pub enum Variable<'a> {
    One(&'a Value),
    List(Vec<&'a Value>),
}

/// Evaluates expressions. It builds nothing before an expression needs it.
#[derive(Default)]
pub struct Evaluator {
    /// By [`Library`].
    environments: [Option<Arc<Env>>; 3],
}

impl Evaluator {
    pub fn value<'a>(&mut self, expression: &Expression, variable: &dyn Fn(&str) -> Variable<'a>) -> Result<Value> {
        let Expression::Compiled(compiled) = expression else {
            return Err(Diagnostic::error("an expression was not compiled"));
        };
        let environment =
            self.environments[compiled.library as usize].get_or_insert_with(|| compiled.library.environment());
        let mut context = Context::with_env(environment.clone());
        let (ops, used): (Vec<Op>, Vec<(String, Usage)>) = serde_json::from_str(&compiled.program).unwrap_or_default();
        for (name, usage) in used {
            let value = match variable(&name) {
                Variable::One(value) => convert::used(value, &usage),
                Variable::List(items) => convert::used_items(items, &usage),
            };
            context.add_variable_from_value(name, value);
        }
        let failed = |cause: String| Diagnostic::error(format!("`{}` failed: {cause}", compiled.source));
        match context.resolve(&tree::build(ops)) {
            Ok(value) => convert::to_json(&value).ok_or_else(|| failed("its value has no JSON form".into())),
            Err(error @ ExecutionError::NoSuchKey(_)) => {
                Err(failed(error.to_string()).help("guard it with `has(a.b)`, `'k' in a` or `a.?b.orValue(c)`"))
            }
            Err(error) => Err(failed(error.to_string())),
        }
    }

    pub fn holds<'a>(&mut self, expression: &Expression, variable: &dyn Fn(&str) -> Variable<'a>) -> Result<bool> {
        let value = self.value(expression, variable)?;
        value
            .as_bool()
            .ok_or_else(|| Diagnostic::error(format!("a condition gave `{value}`")).help("make it true or false"))
    }
}

/// Instances end with the call, so taking the environments apart would only cost time.
#[cfg(target_arch = "wasm32")]
impl Drop for Evaluator {
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.environments));
    }
}

#[cfg(test)]
mod tests {
    use fnsmith_sdk::{Result, Value, json};

    use super::{Evaluator, Expression, Variable};

    fn evaluate(source: &str) -> Result<Value> {
        let mut expression = Expression::Source(source.into());
        expression.compile(&["object"])?;
        let saved: Expression = fnsmith_sdk::parse(&json!(expression), "")?;
        let object = json!({"n": 2, "list": ["a/b", "c"], "map": {"a": {"x": 1}, "b": {}}, "rows": [{"k": 1, "v": [{"w": 3}]}, {"k": 2, "v": []}]});
        Evaluator::default().value(&saved, &|_| Variable::One(&object))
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
    fn converting_only_what_is_reached_changes_no_result() {
        for (source, expected) in [
            ("object.map", json!({"a": {"x": 1}, "b": {}})),
            ("object.map.a.x == 1 && size(object.map) == 2", json!(true)),
            ("[has(object.map.b), has(object.map.c), 'b' in object.map]", json!([true, false, true])),
            ("object.map.exists(key, key == 'b') && object.map.a.x < 2", json!(true)),
            ("object.rows.filter(row, row.k == 2)", json!([{"k": 2, "v": []}])),
            ("object.rows.map(object, object.v.map(row, row.w))", json!([[3], []])),
            ("object.rows.all(row, true) && object.rows[0].v[0].w % 2 == 1", json!(true)),
            ("(object.n > 1 ? object.map : {}).a", json!({"x": 1})),
            ("[object.?map.?a.?x, ?object.?no] == [optional.of(1)]", json!(true)),
            ("[?object.?n, -object.n * 2 / 1 - 1] + ['a' + 'b']", json!([2, -5, "ab"])),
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
            ("optional.of('a').value().startswith('a')", "`startswith` is no function"),
            ("[1].all(x, true) && x", "`x` is no variable"),
        ] {
            let error = Expression::Source(source.into()).compile(&["object"]).unwrap_err();
            assert!(error.message.contains(words), "{error}");
        }
    }
}
