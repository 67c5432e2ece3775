//! What Boa says of an error, in a form that helps the script's author.

use boa_engine::{Context, JsError};
use fnsmith_sdk::Diagnostic;

use super::{MAX_CALL_DEPTH, MAX_LOOP_TURNS, PATH, host::DENIED};
use crate::origin::Position;

pub(crate) struct Failure {
    pub(crate) error: Box<Diagnostic>,
    /// In the script, if it is about one place.
    pub(crate) position: Option<Position>,
    /// The calls that have led there, the innermost first.
    pub(crate) callers: Vec<Position>,
}

impl Failure {
    pub(super) fn new(error: Diagnostic, position: Option<Position>) -> Self {
        Self { error: error.into(), position, callers: Vec::new() }
    }
}

impl From<boa_engine::ast::Position> for Position {
    fn from(position: boa_engine::ast::Position) -> Self {
        Self { line: position.line_number(), column: position.column_number() }
    }
}

/// An error that the script has not caught.
pub(super) struct Thrown {
    pub(super) message: String,
    pub(super) site: Site,
    pub(super) callers: Vec<Position>,
}

/// The innermost frame of the script in an error's stack trace.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    At(Position),
    /// The frame has no position, or a promise has lost the trace.
    Unknown,
    /// The script had not started, or had finished.
    Outside,
}

impl Thrown {
    pub(super) fn read(error: &JsError, context: &mut Context) -> Self {
        // Boa gives a stack trace only as text.
        let text = error.to_string();
        let frames: Vec<_> =
            text.lines().filter_map(|line| Some(line.split_once(PATH)?.1.trim_matches([':', ')']))).collect();
        let read = |frame: &&str| {
            let (line, column) = frame.split_once(':')?;
            Some(Position { line: line.parse().ok()?, column: column.parse().ok()? })
        };
        let mut positions = frames.iter().filter_map(read);
        let native = error.as_engine().is_none().then(|| error.try_native(context).ok()).flatten();
        let site = match positions.next() {
            Some(position) => Site::At(position),
            None if frames.is_empty() && native.is_some() => Site::Outside,
            None => Site::Unknown,
        };
        let callers = positions.collect();
        let message = match (native, error.as_opaque(), error.as_engine()) {
            (Some(native), ..) => format!("{}: {}", native.kind(), native.message()),
            (_, Some(value), _) => format!("the script threw {}", value.display()),
            (.., limit) => limit.map_or(text, ToString::to_string),
        };
        Self { message, site, callers }
    }

    /// The variable that does not exist, if that is the error.
    pub(super) fn unknown_name(&self) -> Option<&str> {
        self.message.strip_prefix("ReferenceError: ")?.strip_suffix(" is not defined")
    }

    pub(super) fn into_diagnostic(self) -> Diagnostic {
        if let Some((_, why)) = self.message.split_once(DENIED) {
            return Diagnostic::error(why).reason("LookupDenied");
        }
        let help = self.help();
        let mut error = Diagnostic::error(self.message).reason("PluginFailed");
        error.help = help.map(Into::into);
        error
    }

    fn help(&self) -> Option<String> {
        let says = |words: &str| self.message.contains(words);
        let is_from_node = |name| ["require", "module", "exports", "process", "fetch", "setTimeout"].contains(&name);
        if says("'null' or 'undefined'") {
            Some("a value here is missing; read it with `?.`, or set it first with `??=`".into())
        } else if says("iteration") && says("RuntimeLimit") {
            Some(format!("the loops of one function call may take {MAX_LOOP_TURNS} turns"))
        } else if says("RuntimeLimit") {
            Some(format!("calls may be nested {MAX_CALL_DEPTH} deep"))
        } else if self.unknown_name().is_some_and(is_from_node) {
            Some("a script is an ES module with only the language's own globals and `console`".into())
        } else if says("non-writable") || says("non extensible") || says("not extensible") {
            Some(
                "check the name; `workloads`, `containers` and a workload are views, so change `resources` or `podSpec`".into(),
            )
        } else {
            None
        }
    }
}
