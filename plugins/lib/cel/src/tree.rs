//! The `cel` crate's syntax tree. It has no serialized form, so it is saved as a flat list in postfix order.

use cel::{
    IdedExpr,
    common::ast::{
        CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue, MapEntryExpr, MapExpr,
        SelectExpr, operators,
    },
};
use fnsmith_sdk::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

pub(crate) const ORDERINGS: [&str; 4] =
    [operators::LESS, operators::LESS_EQUALS, operators::GREATER, operators::GREATER_EQUALS];
pub(crate) const EQUALITIES: [&str; 2] = [operators::EQUALS, operators::NOT_EQUALS];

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

pub(crate) fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

pub(crate) fn call(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: None, args }))
}

/// The string, if `tree` is a constant one.
pub(crate) fn text(tree: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &tree.expr { Some(text.inner()) } else { None }
}

/// A call's receiver comes before its arguments.
pub(crate) fn children(tree: &IdedExpr) -> Vec<&IdedExpr> {
    match &tree.expr {
        Expr::Select(select) => vec![&select.operand],
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => map_entries(map).flat_map(|entry| [&entry.key, &entry.value]).collect(),
        Expr::Comprehension(each) => {
            vec![&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result]
        }
        _ => Vec::new(),
    }
}

pub(crate) fn children_mut(tree: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut tree.expr {
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(CallExpr { target, args, .. }) => target.as_deref_mut().into_iter().chain(args).collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(MapEntryExpr { key, value, .. }) => vec![key, value],
                EntryExpr::StructField(_) => Vec::new(),
            })
            .collect(),
        Expr::Comprehension(each) => {
            let ComprehensionExpr { iter_range, accu_init, loop_cond, loop_step, result, .. } = &mut **each;
            vec![iter_range, accu_init, loop_cond, loop_step, result]
        }
        _ => Vec::new(),
    }
}

fn map_entries(map: &MapExpr) -> impl Iterator<Item = &MapEntryExpr> {
    map.entries.iter().filter_map(|entry| if let EntryExpr::MapEntry(entry) = &entry.expr { Some(entry) } else { None })
}

pub(crate) fn flatten(tree: &IdedExpr) -> Result<Vec<Op>> {
    let op = match &tree.expr {
        Expr::Literal(LiteralValue::Null) => Op::Null,
        Expr::Literal(LiteralValue::Boolean(flag)) => Op::Bool(*flag.inner()),
        Expr::Literal(LiteralValue::Int(number)) => Op::Int(*number.inner()),
        Expr::Literal(LiteralValue::UInt(number)) => Op::Uint(*number.inner()),
        Expr::Literal(LiteralValue::Double(number)) => Op::Double(*number.inner()),
        Expr::Literal(LiteralValue::String(text)) => Op::Text(text.inner().into()),
        Expr::Literal(LiteralValue::Bytes(bytes)) => Op::Bytes(bytes.inner().into()),
        Expr::Ident(name) => Op::Name(name.clone()),
        Expr::Select(select) => Op::Select(select.field.clone(), select.test),
        Expr::Call(call) => Op::Call(call.func_name.clone(), call.target.is_some(), call.args.len()),
        Expr::List(list) => Op::List(list.elements.len(), list.optional_indices.clone()),
        Expr::Map(map) => Op::Map(map_entries(map).map(|entry| entry.optional).collect()),
        Expr::Comprehension(each) => Op::Loop(each.iter_var.clone(), each.iter_var2.clone(), each.accu_var.clone()),
        Expr::Struct(_) | Expr::Unspecified => {
            return Err(Diagnostic::error("CEL messages are not supported").help("write a map, such as `{'a': 1}`"));
        }
    };
    let mut ops = Vec::new();
    for child in children(tree) {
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
