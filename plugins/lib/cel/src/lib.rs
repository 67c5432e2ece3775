//! Kubernetes's CEL, for plugins.
//!
//! The `cel` crate parses and evaluates, and brings the functions that cel-go has. `library` adds those of
//! Kubernetes and of fnsmith. Parsing costs more than all the rest of a call, so a [`Compiler`] parses each
//! [`Expression`] at load, and the expression then serializes as its syntax tree. An [`Evaluator`] runs it,
//! and can tell which fields have decided its result.

mod causes;
mod compiler;
mod convert;
mod evaluator;
mod expression;
mod library;
mod literals;
mod mixups;
mod opaque;
mod quantity;
mod reads;
mod rewrite;
mod tree;
mod usage;
mod variables;

pub use causes::{Part, Place};
pub use compiler::Compiler;
pub use evaluator::{Evaluator, Scope};
pub use expression::Expression;
pub use library::start;
pub use variables::Variable;

#[cfg(test)]
mod tests;
