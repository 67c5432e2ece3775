//! `variables`: named expressions that others share.
//!
//! An expression takes along the definitions that it needs, as the slots of a `cel.@block`. A slot is
//! evaluated when it is first read, so a variable that is not reached cannot fail.

use std::collections::BTreeSet;

use cel::{
    IdedExpr,
    common::ast::{Expr, ListExpr, LiteralValue, operators},
};
use fnsmith_sdk::{Diagnostic, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tree::{self, call, node};

pub(crate) const BLOCK: &str = "cel.@block";
const NAME: &str = "variables";

/// A value that later variables and all expressions read as `variables.NAME`.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub(crate) name: String,
    /// CEL.
    pub(crate) expression: String,
}

#[derive(Default)]
pub(crate) struct Definitions(Vec<Definition>);

struct Definition {
    name: String,
    tree: IdedExpr,
    /// The slots that it reads, itself or through others.
    needs: BTreeSet<usize>,
}

/// The name by which the tree reads a slot.
pub(crate) fn slot_name(index: usize) -> String {
    format!("@index{index}")
}

/// The index of the slot that a name in the tree stands for.
pub(crate) fn slot(name: &str) -> Option<usize> {
    name.strip_prefix("@index")?.parse().ok()
}

impl Definitions {
    pub(crate) fn check_name(&self, name: &str) -> Result<()> {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            let error = Diagnostic::error(format!("`{name}` cannot be the name of a variable"));
            return Err(error.help("use letters, digits and `_`, and do not start with a digit"));
        }
        match self.position(name) {
            Some(_) => Err(Diagnostic::error(format!("two variables are named `{name}`")).help("rename one")),
            None => Ok(()),
        }
    }

    pub(crate) fn add(&mut self, name: &str, mut tree: IdedExpr) -> Result<()> {
        let mut needs = BTreeSet::new();
        self.link(&mut tree, &mut needs)?;
        self.0.push(Definition { name: name.into(), tree, needs });
        Ok(())
    }

    /// `tree` with the definitions that it reads.
    pub(crate) fn enclose(&self, mut tree: IdedExpr) -> Result<IdedExpr> {
        let mut needs = BTreeSet::new();
        self.link(&mut tree, &mut needs)?;
        let Some(&last) = needs.last() else { return Ok(tree) };
        let filled = |index| match needs.contains(&index) {
            true => self.0[index].tree.clone(),
            false => node(Expr::Literal(LiteralValue::Null)),
        };
        let slots = node(Expr::List(ListExpr::new((0..=last).map(filled).collect())));
        Ok(call(BLOCK, vec![slots, tree]))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|definition| definition.name == name)
    }

    /// Puts a slot in the place of each `variables.NAME`.
    fn link(&self, tree: &mut IdedExpr, needs: &mut BTreeSet<usize>) -> Result<()> {
        if let Expr::Comprehension(each) = &mut tree.expr
            && [Some(&each.iter_var), each.iter_var2.as_ref(), Some(&each.accu_var)].contains(&Some(&NAME.into()))
        {
            // Inside the loop, the name is the loop's own.
            self.link(&mut each.iter_range, needs)?;
            return self.link(&mut each.accu_init, needs);
        }
        let Some((name, access)) = access(tree, NAME) else {
            if matches!(&tree.expr, Expr::Ident(name) if name == NAME) {
                return Err(Diagnostic::error("`variables` cannot be read as a whole").help("write `variables.NAME`"));
            }
            return tree::children_mut(tree).into_iter().try_for_each(|child| self.link(child, needs));
        };
        let index = self.position(name).ok_or_else(|| self.unknown(name))?;
        needs.insert(index);
        needs.extend(&self.0[index].needs);
        let value = node(Expr::Ident(slot_name(index)));
        *tree = match access {
            Access::Plain => value,
            Access::Optional => call("optional.of", vec![value]),
            Access::Test => node(Expr::Literal(LiteralValue::Boolean(true.into()))),
        };
        Ok(())
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("`variables.{name}` is not defined"));
        let names: Vec<_> = self.0.iter().map(|definition| definition.name.as_str()).collect();
        match names.is_empty() {
            true => error.help("define it in `variables`, before it is read"),
            false => error.help(format!("before this place, `variables` has {}", names.join(", "))),
        }
    }
}

pub(crate) enum Access {
    Plain,
    Optional,
    /// `has(variables.NAME)`.
    Test,
}

/// The field that `tree` reads of what has the name `of`, and how.
pub(crate) fn access<'a>(tree: &'a IdedExpr, of: &str) -> Option<(&'a str, Access)> {
    let is_root = |tree: &IdedExpr| matches!(&tree.expr, Expr::Ident(name) if name == of);
    match &tree.expr {
        Expr::Select(select) if is_root(&select.operand) => {
            Some((&select.field, if select.test { Access::Test } else { Access::Plain }))
        }
        Expr::Call(call) => match (call.func_name.as_str(), &call.args[..]) {
            (operators::INDEX, [root, key]) if is_root(root) => Some((tree::text(key)?, Access::Plain)),
            (operators::OPT_SELECT | operators::OPT_INDEX, [root, key]) if is_root(root) => {
                Some((tree::text(key)?, Access::Optional))
            }
            _ => None,
        },
        _ => None,
    }
}
