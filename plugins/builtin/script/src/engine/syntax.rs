//! Why a script does not load.

use std::{collections::BTreeSet, ops::ControlFlow};

use boa_engine::{
    Source,
    ast::{
        Declaration, Module, Spanned, StatementListItem,
        declaration::Binding,
        function::FunctionBody,
        operations::bound_names,
        scope::Scope,
        visitor::{VisitWith, Visitor},
    },
    interner::{Interner, Sym},
    parser::{Error, Parser, lexer},
};
use fnsmith_sdk::Diagnostic;

use super::Failure;
use crate::origin::Position;

/// Parses the script by itself, since Boa's error for a module has its place only in its text.
pub(super) fn check(source: &str, interner: &mut Interner) -> Result<Module, Failure> {
    let module = parse(source, interner).map_err(|error| {
        let (message, position) = match split(&error) {
            (message, _) if let Some(position) = offending_keyword(source, &error, interner) => {
                (message, Some(position))
            }
            (message, Some(START)) => (message, first_failing_line(source, &error, interner)),
            (_, None) if matches!(error, Error::AbruptEnd) => {
                ("the script ends before a bracket or an expression does".into(), Some(last_line(source)))
            }
            (message, Some(position)) if position.line <= last_line(source).line => (message, Some(position)),
            (message, _) => (message, Some(first_unreadable_line(source, &error, interner))),
        };
        Failure::new(Diagnostic::error(format!("SyntaxError: {message}")), position)
    })?;
    if let ControlFlow::Break((name, position)) = module.visit_with(&mut Redeclarations) {
        let error = Diagnostic::error(format!("SyntaxError: `{}` is declared twice", interner.resolve_expect(name)));
        return Err(Failure::new(error, Some(position)));
    }
    let Some(import) = module.items().requests().first().copied() else { return Ok(module) };
    let name = interner.resolve_expect(import).to_string();
    let is_import = |line: &str| line.split(['"', '\'']).any(|part| part == name);
    let line = (1..).zip(source.lines()).find(|(_, text)| is_import(text));
    let error = Diagnostic::error(format!("a script cannot import `{name}`"));
    let help = "bundle it into one file, as a project from `fnsmith plugin new --lang typescript` does";
    Err(Failure::new(error.help(help), line.map(|(line, _)| Position { line, column: 1 })))
}

/// Finds a `let` or `const` that a function's body has twice, which Boa lets pass.
struct Redeclarations;

impl<'ast> Visitor<'ast> for Redeclarations {
    type BreakTy = (Sym, Position);

    fn visit_function_body(&mut self, body: &'ast FunctionBody) -> ControlFlow<Self::BreakTy> {
        let mut declared = BTreeSet::new();
        for item in body.statements() {
            let StatementListItem::Declaration(declaration) = item else { continue };
            let Declaration::Lexical(declaration) = &**declaration else { continue };
            for variable in declaration.variable_list().as_ref() {
                if let Some(name) = bound_names(variable).into_iter().find(|name| !declared.insert(*name)) {
                    let span = match variable.binding() {
                        Binding::Identifier(identifier) => identifier.span(),
                        Binding::Pattern(pattern) => pattern.span(),
                    };
                    return ControlFlow::Break((name, span.start().into()));
                }
            }
        }
        body.visit_with(self)
    }
}

/// Where Boa puts an error that it finds only once it has read the whole script, such as a name that is declared twice.
const START: Position = Position { line: 1, column: 1 };

fn parse(source: &str, interner: &mut Interner) -> Result<Module, Error> {
    Parser::new(Source::from_bytes(source)).parse_module(&Scope::new_global(), interner)
}

fn split(error: &Error) -> (String, Option<Position>) {
    let position = match error {
        Error::Expected { span, .. } | Error::Unexpected { span, .. } => Some(span.start()),
        Error::General { position, .. } | Error::Lex { err: lexer::Error::Syntax(_, position) } => Some(*position),
        _ => None,
    };
    let text = error.to_string();
    let message = text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message);
    (message.into(), position.map(Into::into))
}

fn last_line(source: &str) -> Position {
    Position { line: source.trim_end().lines().count().max(1) as u32, column: 1 }
}

/// Boa puts a stray `break` or `continue`, and a name that is declared twice, at the start of their block. The error
/// is gone if the keyword is taken out of its line and all later ones, and not if only out of the later ones.
fn offending_keyword(source: &str, error: &Error, interner: &mut Interner) -> Option<Position> {
    let message = split(error).0;
    let keywords: &[_] = match ["break", "continue", "declared"].into_iter().find(|word| message.contains(word))? {
        "declared" => &[("const ", ""), ("let ", "")],
        "break" => &[("break", "0")],
        _ => &[("continue", "0")],
    };
    let line_starts: Vec<_> = [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut parse_without = |start: usize| {
        let rest =
            keywords.iter().fold(source[start..].to_owned(), |rest, (keyword, other)| rest.replace(keyword, other));
        parse(&[&source[..start], &rest].concat(), interner).err()
    };
    // Taking a keyword out may bring another error to light, which tells nothing.
    let line = line_starts.partition_point(|start| parse_without(*start).is_none_or(|other| !is_same(&other, error)));
    let is_cured = parse_without(line_starts[line.checked_sub(1)?]).is_none();
    is_cured.then_some(Position { line: line as u32, column: 1 })
}

/// For an error with no place in the text, such as a quote that is not closed. It shows as soon as its line is read.
fn first_unreadable_line(source: &str, error: &Error, interner: &mut Interner) -> Position {
    let line_ends: Vec<_> = source.match_indices('\n').map(|(at, _)| at + 1).collect();
    let is_before = |end: &usize| parse(&source[..*end], interner).err().is_none_or(|other| !is_same(&other, error));
    Position { line: line_ends.partition_point(is_before) as u32 + 1, column: 1 }
}

fn is_same(one: &Error, other: &Error) -> bool {
    split(one).0 == split(other).0
}

/// The first line of the first top-level statement with which the script gives `error`.
fn first_failing_line(source: &str, error: &Error, interner: &mut Interner) -> Option<Position> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let top_level = source.lines().filter(|line| !line.trim().is_empty()).map(indent).min()?;
    let (mut end, mut first_line) = (0, 1);
    for (line, text) in (1..).zip(source.split_inclusive('\n')) {
        end += text.len();
        // Parsing takes time, and a top-level statement hardly ends on an indented line.
        if indent(text) > top_level && !text.trim().is_empty() && end < source.len() {
            continue;
        }
        match parse(&source[..end], interner) {
            Ok(_) => first_line = line + 1,
            Err(earlier) if is_same(&earlier, error) => break,
            Err(_) => {}
        }
    }
    Some(Position { line: first_line, column: 1 })
}
