//! The library's syntax tree has no serialized form, so it is saved as a flat list in postfix order.

use cel::{
    IdedExpr,
    common::ast::{
        CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue, MapEntryExpr, MapExpr,
        SelectExpr,
    },
};
use fnsmith_sdk::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize, Serialize)]
pub(crate) enum Op {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    Name(String),
    /// The field, and whether this is `has()`.
    Select(String, bool),
    /// The function, whether it has a receiver, and the count of arguments.
    Call(String, bool, usize),
    /// The length, and which items are optional.
    List(usize, Vec<usize>),
    /// For each entry, whether it is optional.
    Map(Vec<bool>),
    /// The loop variables and the accumulator.
    Loop(String, Option<String>, String),
}

impl Op {
    fn arity(&self) -> usize {
        match self {
            Self::Select(..) => 1,
            Self::Call(_, has_receiver, count) => count + usize::from(*has_receiver),
            Self::List(count, _) => *count,
            Self::Map(entries) => entries.len() * 2,
            Self::Loop(..) => 5,
            _ => 0,
        }
    }
}

pub(crate) fn flatten(tree: &IdedExpr) -> Result<Vec<Op>> {
    let unsupported = || Diagnostic::error("CEL messages are not supported").help("write a map, such as `{'a': 1}`");
    let (children, op): (Vec<&IdedExpr>, _) = match &tree.expr {
        Expr::Literal(literal) => (
            Vec::new(),
            match literal {
                LiteralValue::Null => Op::Null,
                LiteralValue::Boolean(flag) => Op::Bool(*flag.inner()),
                LiteralValue::Int(number) => Op::Int(*number.inner()),
                LiteralValue::UInt(number) => Op::Uint(*number.inner()),
                LiteralValue::Double(number) => Op::Double(*number.inner()),
                LiteralValue::String(text) => Op::Text(text.inner().into()),
                LiteralValue::Bytes(bytes) => Op::Bytes(bytes.inner().into()),
            },
        ),
        Expr::Ident(name) => (Vec::new(), Op::Name(name.clone())),
        Expr::Select(select) => (vec![&select.operand], Op::Select(select.field.clone(), select.test)),
        Expr::Call(CallExpr { func_name, target, args }) => (
            target.as_deref().into_iter().chain(args).collect(),
            Op::Call(func_name.clone(), target.is_some(), args.len()),
        ),
        Expr::List(list) => {
            (list.elements.iter().collect(), Op::List(list.elements.len(), list.optional_indices.clone()))
        }
        Expr::Map(map) => {
            let entries = map
                .entries
                .iter()
                .map(|entry| if let EntryExpr::MapEntry(entry) = &entry.expr { Ok(entry) } else { Err(unsupported()) });
            let entries = entries.collect::<Result<Vec<_>>>()?;
            (
                entries.iter().flat_map(|entry| [&entry.key, &entry.value]).collect(),
                Op::Map(entries.iter().map(|entry| entry.optional).collect()),
            )
        }
        Expr::Comprehension(each) => (
            vec![&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result],
            Op::Loop(each.iter_var.clone(), each.iter_var2.clone(), each.accu_var.clone()),
        ),
        Expr::Struct(_) | Expr::Unspecified => return Err(unsupported()),
    };
    let mut ops = Vec::new();
    for child in children {
        ops.extend(flatten(child)?);
    }
    ops.push(op);
    Ok(ops)
}

pub(crate) fn build(ops: Vec<Op>) -> IdedExpr {
    let mut stack: Vec<IdedExpr> = Vec::new();
    for (id, op) in (1..).zip(ops) {
        let mut children = stack.split_off(stack.len().saturating_sub(op.arity())).into_iter();
        let mut next = || children.next().unwrap_or_default();
        let expr = match op {
            Op::Null => Expr::Literal(LiteralValue::Null),
            Op::Bool(flag) => Expr::Literal(LiteralValue::Boolean(flag.into())),
            Op::Int(number) => Expr::Literal(LiteralValue::Int(number.into())),
            Op::Uint(number) => Expr::Literal(LiteralValue::UInt(number.into())),
            Op::Double(number) => Expr::Literal(LiteralValue::Double(number.into())),
            Op::Text(text) => Expr::Literal(LiteralValue::String(text.into())),
            Op::Bytes(bytes) => Expr::Literal(LiteralValue::Bytes(bytes.into())),
            Op::Name(name) => Expr::Ident(name),
            Op::Select(field, test) => Expr::Select(SelectExpr { operand: next().into(), field, test }),
            Op::Call(func_name, has_receiver, _) => Expr::Call(CallExpr {
                func_name,
                target: has_receiver.then(|| next().into()),
                args: children.collect(),
            }),
            Op::List(_, optional_indices) => Expr::List(ListExpr { elements: children.collect(), optional_indices }),
            Op::Map(entries) => {
                let entry = |optional| IdedEntryExpr {
                    id,
                    expr: EntryExpr::MapEntry(MapEntryExpr { key: next(), value: next(), optional }),
                };
                Expr::Map(MapExpr { entries: entries.into_iter().map(entry).collect() })
            }
            Op::Loop(iter_var, iter_var2, accu_var) => {
                let [iter_range, accu_init, loop_cond, loop_step, result] = std::array::from_fn(|_| next());
                Expr::Comprehension(
                    ComprehensionExpr {
                        iter_range,
                        iter_var,
                        iter_var2,
                        accu_var,
                        accu_init,
                        loop_cond,
                        loop_step,
                        result,
                    }
                    .into(),
                )
            }
        };
        stack.push(IdedExpr { id, expr });
    }
    stack.pop().unwrap_or_default()
}

/// The same call with null arguments; `None` for operators and all else.
pub(crate) fn probe(op: &Op) -> Option<IdedExpr> {
    let Op::Call(name, has_receiver, count) = op else { return None };
    let nulls = (0..op.arity()).map(|_| Op::Null);
    name.starts_with(char::is_alphabetic)
        .then(|| build(nulls.chain([Op::Call(name.clone(), *has_receiver, *count)]).collect()))
}
