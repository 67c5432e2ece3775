//! The parts of a variable that an expression can reach. Converting a whole Deployment for one of
//! its fields costs more than all else in a call.

use std::collections::BTreeMap;

use cel::{IdedExpr, common::ast::Expr};
use serde::{Deserialize, Serialize};

use crate::tree;

/// Stands for every item of a list. No field that CEL selects has this name.
pub(crate) const ITEMS: &str = "*";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Usage {
    pub(crate) whole: bool,
    pub(crate) parts: BTreeMap<String, Usage>,
}

type Path<'a> = Vec<&'a str>;

/// Loop variables, innermost last, each with the path that it stands for.
type Scope<'a> = Vec<(&'a str, Option<Path<'a>>)>;

impl Usage {
    /// Its parts are the free names of `tree`.
    pub(crate) fn of(tree: &IdedExpr) -> Self {
        let mut usage = Self::default();
        usage.consume(tree, &mut Vec::new());
        usage
    }

    fn reach(&mut self, path: &[&str]) -> &mut Self {
        path.iter().fold(self, |usage, part| usage.parts.entry((*part).into()).or_default())
    }

    /// The value of `tree` is needed in full.
    fn consume<'a>(&mut self, tree: &'a IdedExpr, scope: &mut Scope<'a>) {
        if let Some(path) = self.follow(tree, scope) {
            self.reach(&path).whole = true;
        }
    }

    /// The path that `tree` stands for, if it is one.
    fn follow<'a>(&mut self, tree: &'a IdedExpr, scope: &mut Scope<'a>) -> Option<Path<'a>> {
        let operands: Vec<&IdedExpr> = match &tree.expr {
            Expr::Ident(name) => {
                let bound = scope.iter().rfind(|(bound, _)| bound == name);
                return bound.map_or_else(|| Some(vec![name.as_str()]), |(_, path)| path.clone());
            }
            Expr::Select(select) => {
                let path = [self.follow(&select.operand, scope)?, vec![&select.field]].concat();
                self.reach(&path);
                return (!select.test).then_some(path);
            }
            Expr::Comprehension(each) => {
                let item = self.follow(&each.iter_range, scope).map(|range| [range, vec![ITEMS]].concat());
                item.iter().for_each(|item| self.reach(item).whole |= each.iter_var2.is_some());
                self.consume(&each.accu_init, scope);
                let depth = scope.len();
                scope.push((&each.accu_var, None));
                self.consume(&each.result, scope);
                scope.push((&each.iter_var, item));
                scope.extend(each.iter_var2.as_deref().map(|name| (name, None)));
                self.consume(&each.loop_cond, scope);
                self.consume(&each.loop_step, scope);
                scope.truncate(depth);
                return None;
            }
            _ => tree::children(tree),
        };
        operands.into_iter().for_each(|operand| self.consume(operand, scope));
        None
    }
}
