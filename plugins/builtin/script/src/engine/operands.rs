//! Keeps the order in which operands are read.
//!
//! In `k * ++k`, Boa reads the left `k` only after the right side has changed it. In `(k) * ++k` it does not.

use std::{convert::Infallible, ops::ControlFlow};

use boa_engine::ast::{
    Expression, Module, Spanned,
    expression::operator::{Binary, binary::BinaryOp},
    visitor::{VisitWith, Visitor},
};

use super::insert::insert;
use crate::origin::Position;

/// `source`, which has parsed to `module`, with brackets around each such operand.
pub(super) fn in_order(source: &str, module: &Module) -> String {
    let mut brackets = Brackets(Vec::new());
    let _ = module.visit_with(&mut brackets);
    brackets.0.sort();
    insert(source, brackets.0)
}

struct Brackets(Vec<(Position, String)>);

impl<'ast> Visitor<'ast> for Brackets {
    type BreakTy = Infallible;

    fn visit_binary(&mut self, binary: &'ast Binary) -> ControlFlow<Infallible> {
        if let Expression::Identifier(name) = binary.lhs()
            && !matches!(binary.op(), BinaryOp::Logical(_) | BinaryOp::Comma)
            && Writes.visit_expression(binary.rhs()).is_break()
        {
            self.0.extend([(name.span().start().into(), "(".into()), (name.span().end().into(), ")".into())]);
        }
        binary.visit_with(self)
    }
}

/// Stops at the first assignment.
struct Writes;

impl<'ast> Visitor<'ast> for Writes {
    type BreakTy = ();

    fn visit_expression(&mut self, expression: &'ast Expression) -> ControlFlow<()> {
        match expression {
            Expression::Assign(_) | Expression::Update(_) => ControlFlow::Break(()),
            _ => expression.visit_with(self),
        }
    }
}
