//! The lookups that a script's text shows, so that a missing grant can be told before it runs.

use std::{convert::Infallible, ops::ControlFlow};

use boa_engine::{
    ast::{
        Expression, Module,
        expression::{
            Call,
            access::{PropertyAccess, PropertyAccessField},
            literal::TemplateElement,
        },
        visitor::{VisitWith, Visitor},
    },
    interner::Interner,
};
use fnsmith_sdk::LookupRule;

/// The calls of `lookup` whose apiVersion, kind and any namespace are written out.
pub(super) fn in_module(module: &Module, interner: &Interner) -> Vec<LookupRule> {
    let mut finder = Finder { interner, found: Vec::new() };
    let _ = module.visit_with(&mut finder);
    finder.found
}

struct Finder<'a> {
    interner: &'a Interner,
    found: Vec<LookupRule>,
}

impl Finder<'_> {
    fn text(&self, expression: &Expression) -> Option<String> {
        let text = match expression {
            Expression::Literal(literal) => literal.as_string()?,
            Expression::TemplateLiteral(template) => match template.elements() {
                [TemplateElement::String(text)] => *text,
                _ => return None,
            },
            _ => return None,
        };
        Some(self.interner.resolve(text)?.to_string())
    }

    fn rule(&self, call: &Call) -> Option<LookupRule> {
        let name = match call.function() {
            Expression::Identifier(name) => name,
            Expression::PropertyAccess(PropertyAccess::Simple(access)) => match access.field() {
                PropertyAccessField::Const(name) => name,
                PropertyAccessField::Expr(_) => return None,
            },
            _ => return None,
        };
        let [api_version, kind, _name, namespace @ ..] = call.args() else { return None };
        if self.interner.get("lookup") != Some(name.sym()) {
            return None;
        }
        let rule = LookupRule::new(&self.text(api_version)?, &self.text(kind)?);
        let Some(namespace) = namespace.first() else { return Some(rule) };
        let namespace = self.text(namespace)?;
        Some(rule.in_namespace(if namespace.is_empty() { "*" } else { &namespace }))
    }
}

impl<'ast> Visitor<'ast> for Finder<'_> {
    type BreakTy = Infallible;

    fn visit_call(&mut self, call: &'ast Call) -> ControlFlow<Infallible> {
        let new = self.rule(call).filter(|rule| !self.found.contains(rule));
        self.found.extend(new);
        call.visit_with(self)
    }
}
