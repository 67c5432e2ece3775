//! Finds the line of an error where Boa does not.
//!
//! Boa knows the place of a call, an assignment and a property. For anything else, such as a loop over `undefined`,
//! it names the start of the function. The script then runs again with a marker before each statement's expression,
//! and the last marker that it passes in that function is the place.

use std::{cell::RefCell, convert::Infallible, ops::ControlFlow, rc::Rc};

use boa_engine::{
    Context, JsArgs, JsString, JsValue, NativeFunction,
    ast::{
        Expression, Module, Spanned, Statement,
        declaration::Variable,
        expression::Spread,
        function::FunctionBody,
        visitor::{VisitWith, Visitor},
    },
    interner::{Interner, Sym},
};

use super::{
    failure::{Site, Thrown},
    insert::insert,
};
use crate::origin::Position;

const MARK: &str = "__fnsmithMark";

/// For each marker, by its index, how many markers had been passed when it last was. It is 0 for never.
type Passed = Vec<u64>;

struct Marker {
    at: Position,
    /// The start of the body of the function that it is in.
    function: Option<Position>,
}

/// The place of `thrown`. `repeat` runs a marked script, with [`record`].
pub(super) fn locate(
    source: &str,
    module: &Module,
    interner: &Interner,
    thrown: &Thrown,
    repeat: impl FnOnce(&str) -> Passed,
) -> Option<Position> {
    let mut outline = Outline { name: thrown.unknown_name().and_then(|name| interner.get(name)), ..Outline::default() };
    let _ = module.visit_with(&mut outline);
    let position = match thrown.site {
        Site::Outside => return None,
        Site::At(exact) if !outline.functions.contains(&exact) => exact,
        Site::At(function) => outline.last_passed(source, Some(function), repeat).unwrap_or(function),
        Site::Unknown => outline.last_passed(source, None, repeat)?,
    };
    // An expression may span many lines.
    let uses = outline.uses_of_name.iter().copied();
    uses.filter(|used| used.line >= position.line).min().or(Some(position))
}

/// Defines the function that markers call.
pub(super) fn record(context: &mut Context) -> Rc<RefCell<Passed>> {
    let passed = Rc::<RefCell<Passed>>::default();
    context.insert_data((passed.clone(), 0_u64));
    let mark = NativeFunction::from_fn_ptr(|_, arguments, context| {
        let index = arguments.get_or_undefined(0).to_u32(context)? as usize;
        if let Some((passed, count)) = context.host_defined_mut().get_mut::<(Rc<RefCell<Passed>>, u64)>() {
            let mut passed = passed.borrow_mut();
            let length = passed.len().max(index + 1);
            passed.resize(length, 0);
            *count += 1;
            passed[index] = *count;
        }
        Ok(JsValue::undefined())
    });
    context.register_global_callable(JsString::from(MARK), 1, mark).expect("the engine is new");
    passed
}

/// What is needed of the syntax tree.
#[derive(Default)]
struct Outline {
    markers: Vec<Marker>,
    functions: Vec<Position>,
    /// The function that the walk is in.
    function: Option<Position>,
    name: Option<Sym>,
    uses_of_name: Vec<Position>,
}

impl Outline {
    /// In `function`, or else anywhere.
    fn last_passed(
        &mut self,
        source: &str,
        function: Option<Position>,
        repeat: impl FnOnce(&str) -> Passed,
    ) -> Option<Position> {
        self.markers.sort_by_key(|marker| marker.at);
        let passed = repeat(&self.marked(source)).into_iter().zip(&self.markers);
        let candidates =
            passed.filter(|(time, marker)| *time > 0 && (function.is_none() || marker.function == function));
        candidates.max_by_key(|(time, _)| *time).map(|(_, marker)| marker.at)
    }

    /// The last branch of `?:` takes any expression, so a marker needs no closing bracket.
    fn marked(&self, source: &str) -> String {
        insert(
            source,
            self.markers.iter().enumerate().map(|(index, marker)| (marker.at, format!(" {MARK}({index}) ? 0 : "))),
        )
    }

    fn mark(&mut self, expression: &Expression) {
        let mut start = Start(expression.span().start().into());
        let _ = expression.visit_with(&mut start);
        self.markers.push(Marker { at: start.0, function: self.function });
    }
}

impl<'ast> Visitor<'ast> for Outline {
    type BreakTy = Infallible;

    fn visit_function_body(&mut self, body: &'ast FunctionBody) -> ControlFlow<Infallible> {
        let start = body.span().start().into();
        self.functions.push(start);
        let outer = self.function.replace(start);
        body.visit_with(self)?;
        self.function = outer;
        ControlFlow::Continue(())
    }

    fn visit_statement(&mut self, statement: &'ast Statement) -> ControlFlow<Infallible> {
        let expression = match statement {
            Statement::Expression(expression) => Some(expression),
            Statement::If(node) => Some(node.cond()),
            Statement::DoWhileLoop(node) => Some(node.cond()),
            Statement::WhileLoop(node) => Some(node.condition()),
            Statement::ForLoop(node) => node.condition(),
            Statement::ForInLoop(node) => Some(node.target()),
            Statement::ForOfLoop(node) => Some(node.iterable()),
            Statement::Switch(node) => Some(node.val()),
            Statement::Return(node) => node.target(),
            Statement::Throw(node) => Some(node.target()),
            _ => None,
        };
        expression.into_iter().for_each(|expression| self.mark(expression));
        statement.visit_with(self)
    }

    fn visit_variable(&mut self, variable: &'ast Variable) -> ControlFlow<Infallible> {
        variable.init().into_iter().for_each(|expression| self.mark(expression));
        variable.visit_with(self)
    }

    fn visit_spread(&mut self, spread: &'ast Spread) -> ControlFlow<Infallible> {
        self.mark(spread.target());
        spread.visit_with(self)
    }

    fn visit_expression(&mut self, expression: &'ast Expression) -> ControlFlow<Infallible> {
        if let Expression::Identifier(name) = expression
            && Some(name.sym()) == self.name
        {
            self.uses_of_name.push(name.span().start().into());
        }
        expression.visit_with(self)
    }
}

/// Where an expression starts. Its span will not do: that of a call starts at the arguments.
struct Start(Position);

impl<'ast> Visitor<'ast> for Start {
    type BreakTy = Infallible;

    fn visit_expression(&mut self, expression: &'ast Expression) -> ControlFlow<Infallible> {
        self.0 = self.0.min(expression.span().start().into());
        expression.visit_with(self)
    }
}
