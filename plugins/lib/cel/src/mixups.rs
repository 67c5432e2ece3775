//! Finds an optional value or a quantity in a place that wants a plain value.
//!
//! CEL takes values of different types for unequal, so such a comparison never fails, and a rule made of it lets
//! everything pass. Kubernetes's type checker refuses it. This follows just enough of the types to warn.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, operators},
};
use fnsmith_sdk::Diagnostic;

use crate::{
    literals::PARSERS,
    tree::{self, EQUALITIES, ORDERINGS},
    variables,
};

const GIVE_OPTIONALS: [&str; 8] = [
    operators::OPT_SELECT,
    operators::OPT_INDEX,
    "lookup",
    "first",
    "last",
    "optional.of",
    "optional.ofNonZeroValue",
    "optional.none",
];
const TAKE_OPTIONALS: [&str; 8] =
    ["hasValue", "value", "or", "orValue", "optional.of", "optional.ofNonZeroValue", "type", "dyn"];

#[derive(Clone, PartialEq)]
enum Type {
    Unknown,
    /// What JSON can hold.
    Plain,
    Optional,
    /// Made by this one of the [`PARSERS`].
    Parsed(&'static str),
    List(Box<Type>),
}

impl Type {
    fn item(&self) -> Self {
        match self {
            Self::List(item) => (**item).clone(),
            Self::Plain | Self::Optional => self.clone(),
            _ => Self::Unknown,
        }
    }

    /// The type of a value that is one of the two. An empty list fits any other.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::List(empty), list @ Self::List(_)) | (list @ Self::List(_), Self::List(empty))
                if *empty == Self::Unknown =>
            {
                list
            }
            (one, other) if one == other => one,
            _ => Self::Unknown,
        }
    }
}

/// `names` are those of the objects that an expression is given.
pub(crate) fn find(tree: &IdedExpr, names: &[&str]) -> Vec<Diagnostic> {
    let bound = names.iter().map(|name| (name.to_string(), Type::Plain)).collect();
    let mut finder = Finder { bound, warnings: Vec::new() };
    finder.type_of(tree);
    finder.warnings
}

struct Finder {
    /// Innermost last.
    bound: Vec<(String, Type)>,
    warnings: Vec<Diagnostic>,
}

impl Finder {
    fn type_of(&mut self, tree: &IdedExpr) -> Type {
        match &tree.expr {
            Expr::Literal(_) => Type::Plain,
            Expr::Ident(name) => {
                self.bound.iter().rfind(|(bound, _)| bound == name).map_or(Type::Unknown, |(_, known)| known.clone())
            }
            Expr::Comprehension(each) => self.comprehension(each),
            Expr::Call(call) if call.func_name == variables::BLOCK => self.block(call),
            other => {
                let types: Vec<_> = tree::children(tree).into_iter().map(|child| self.type_of(child)).collect();
                match other {
                    Expr::Select(select) if select.test => Type::Plain,
                    Expr::Select(_) => types[0].item(),
                    Expr::List(list) if list.optional_indices.is_empty() => {
                        Type::List(types.into_iter().reduce(Type::or).unwrap_or(Type::Unknown).into())
                    }
                    Expr::Call(call) => {
                        self.warn(mixup(&call.func_name, &types));
                        result(&call.func_name, types)
                    }
                    _ => Type::Unknown,
                }
            }
        }
    }

    fn warn(&mut self, warning: Option<Diagnostic>) {
        let news = warning.filter(|warning| !self.warnings.contains(warning));
        self.warnings.extend(news);
    }

    fn block(&mut self, block: &CallExpr) -> Type {
        let [slots, body] = &block.args[..] else { return Type::Unknown };
        for (index, slot) in tree::children(slots).into_iter().enumerate() {
            let known = self.type_of(slot);
            self.bound.push((variables::slot_name(index), known));
        }
        // A variable has had its warnings at its definition.
        self.warnings.clear();
        self.type_of(body)
    }

    fn comprehension(&mut self, each: &ComprehensionExpr) -> Type {
        let item = self.type_of(&each.iter_range).item();
        let start = self.type_of(&each.accu_init);
        let depth = self.bound.len();
        self.bound.push((each.accu_var.clone(), start));
        match &each.iter_var2 {
            Some(value) => self.bound.extend([(each.iter_var.clone(), Type::Plain), (value.clone(), item)]),
            None => self.bound.push((each.iter_var.clone(), item)),
        }
        let end = self.type_of(&each.loop_step);
        self.bound.truncate(depth);
        self.bound.push((each.accu_var.clone(), end));
        let result = self.type_of(&each.result);
        self.bound.truncate(depth);
        result
    }
}

fn result(function: &str, operands: Vec<Type>) -> Type {
    match (function, &operands[..]) {
        _ if GIVE_OPTIONALS.contains(&function) => Type::Optional,
        (operators::INDEX, [whole, _]) => whole.item(),
        (operators::CONDITIONAL, [_, one, other]) | (operators::ADD | "or", [one, other]) => {
            one.clone().or(other.clone())
        }
        ("orValue", [_, Type::Plain]) => Type::Plain,
        ("add" | "sub", [amount @ Type::Parsed(_), _]) => amount.clone(),
        (_, [_]) => PARSERS.into_iter().find(|parser| *parser == function).map_or(Type::Unknown, Type::Parsed),
        _ => Type::Unknown,
    }
}

fn mixup(function: &str, operands: &[Type]) -> Option<Diagnostic> {
    let is_ordering = ORDERINGS.contains(&function);
    let needs_plain = is_ordering || function.starts_with(char::is_alphabetic) && !TAKE_OPTIONALS.contains(&function);
    match operands {
        [one, other] if EQUALITIES.contains(&function) => never_equal(one, other).or_else(|| never_equal(other, one)),
        [one, list @ (Type::List(_) | Type::Plain)] if function == operators::IN => {
            never_equal(one, &list.item()).or_else(|| never_equal(&list.item(), one))
        }
        _ if needs_plain && operands.contains(&Type::Optional) => {
            let warning = Diagnostic::warning(format!("`{}` takes no optional value", function.trim_matches('_')));
            Some(warning.help("end the value with `.orValue(DEFAULT)`"))
        }
        [Type::Parsed(parser @ ("quantity" | "semver")), _] | [_, Type::Parsed(parser @ ("quantity" | "semver"))]
            if is_ordering =>
        {
            let warning = Diagnostic::warning(format!("`{}` takes no {parser}", function.trim_matches('_')));
            Some(warning.help(format!("write it like `{parser}(A).compareTo({parser}(B)) <= 0`")))
        }
        _ => None,
    }
}

fn never_equal(one: &Type, other: &Type) -> Option<Diagnostic> {
    match (one, other) {
        (Type::Optional, Type::Plain | Type::Parsed(_) | Type::List(_)) => {
            let warning = Diagnostic::warning("an optional value is compared with a plain one, and never equals it");
            Some(warning.help("end it with `.orValue(DEFAULT)`, or ask `.hasValue()`"))
        }
        (Type::Parsed(parser), Type::Plain) => {
            let cause = format!("what `{parser}` gives is compared with a plain value, and never equals it");
            Some(Diagnostic::warning(cause).help(format!("put both sides in `{parser}(…)`")))
        }
        _ => None,
    }
}
