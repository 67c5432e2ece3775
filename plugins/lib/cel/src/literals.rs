//! Checks of the constants that an expression gives to functions.

use std::sync::Arc;

use cel::{Context, Env, ExecutionError, IdedExpr, common::ast::Expr};
use fnsmith_sdk::{Diagnostic, Result};

use crate::{library, rewrite, tree};

const TAKE_PATTERNS: [&str; 3] = ["matches", "find", "findAll"];
/// Kubernetes does not load an expression that gives these a bad constant.
const CHECKED_AT_LOAD: [(&str, &str); 2] = [
    ("duration", "write it like `1h30m`, in the units h, m, s, ms, us and ns"),
    ("timestamp", "write it like `2030-01-31T08:00:00Z`"),
];
/// Each makes a value of a type of its own from a text. With these, Kubernetes fails only when the call is reached.
pub(crate) const PARSERS: [&str; 6] = ["quantity", "url", "ip", "cidr", "semver", "image"];

/// Gives the warnings.
pub(crate) fn check(tree: &IdedExpr, env: &Arc<Env>) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    for child in tree::children(tree) {
        warnings.extend(check(child, env)?);
    }
    let Expr::Call(call) = &tree.expr else { return Ok(warnings) };
    let name = call.func_name.as_str();
    if TAKE_PATTERNS.contains(&name)
        && let Some(pattern) = tree::children(tree).get(1).and_then(|pattern| tree::text(pattern))
    {
        library::compile_pattern(pattern).map_err(|cause| Diagnostic::error(cause).help("write it in RE2's syntax"))?;
    }
    let (None, [argument]) = (&call.target, &call.args[..]) else { return Ok(warnings) };
    let advice = CHECKED_AT_LOAD.into_iter().find(|(function, _)| *function == name).map(|(_, help)| help);
    let is_checked = advice.is_some() || PARSERS.contains(&name);
    if let Some(text) = tree::text(argument).filter(|_| is_checked)
        && let Some(error) = failure(tree.clone(), env)
    {
        let cause = format!("`{name}({text:?})` always fails");
        if let Some(help) = advice {
            return Err(Diagnostic::error(cause).help(help));
        }
        warnings.push(Diagnostic::warning(format!("{cause}: {}", library::cause(&error))));
    }
    Ok(warnings)
}

fn failure(mut constant: IdedExpr, env: &Arc<Env>) -> Option<ExecutionError> {
    rewrite::correct(&mut constant);
    cel::Value::resolve_val(&constant, &Context::with_env(env.clone())).err()
}
