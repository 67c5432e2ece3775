//! Finds the fields that an expression names, and those that it mistakes: quantities and Secrets' values.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, operators},
};
use fnsmith_sdk::{Diagnostic, FieldRead, Review, Subject, quantity};

use crate::{
    tree::{self, EQUALITIES, ORDERINGS},
    variables,
};

/// What a part of an expression stands for.
#[derive(Clone)]
struct Place {
    of: Subject,
    path: Vec<String>,
    /// It is a list of such places, as `containers` is.
    is_list: bool,
}

impl Place {
    fn root(of: Subject, is_list: bool) -> Self {
        Self { of, path: Vec::new(), is_list }
    }

    fn inner(mut self, key: &str) -> Self {
        if !std::mem::take(&mut self.is_list) {
            self.path.push(key.into());
        }
        self
    }

    fn is_quantity(&self) -> bool {
        match &self.path[..] {
            [.., parent, _] if parent == "limits" || parent == "requests" => true,
            [.., key] => key == "sizeLimit",
            [] => false,
        }
    }

    fn is_secret_value(&self) -> bool {
        matches!((&self.of, &self.path[..]), (Subject::Kind(kind), [data, _]) if kind == "Secret" && data == "data")
    }
}

/// What the names stand for that differ from one expression to the next.
pub(crate) struct Subjects {
    pub(crate) object: Subject,
    pub(crate) resource: Subject,
}

/// Whether `tree` reads `path`, which is a name, or a field of one such as `a.b`.
pub(crate) fn names(tree: &IdedExpr, path: &str) -> bool {
    let is_it = match path.split_once('.') {
        Some((root, key)) => variables::access(tree, root).is_some_and(|(read, _)| read == key),
        None => matches!(&tree.expr, Expr::Ident(name) if name == path),
    };
    is_it || tree::children(tree).into_iter().any(|child| names(child, path))
}

/// `at` is the expression's place in the config.
pub(crate) fn find(tree: &IdedExpr, subjects: &Subjects, at: &str) -> Review {
    let mut finder = Finder { subjects, at, bound: Vec::new(), review: Review::default(), is_in_variable: false };
    let result = finder.follow(tree);
    finder.take_values(&[result]);
    finder.review
}

struct Finder<'a> {
    subjects: &'a Subjects,
    at: &'a str,
    /// The names of loops and variables, innermost last.
    bound: Vec<(String, Option<Place>)>,
    review: Review,
    /// What a variable's definition reads is reported at that definition.
    is_in_variable: bool,
}

impl Finder<'_> {
    fn follow(&mut self, tree: &IdedExpr) -> Option<Place> {
        match &tree.expr {
            Expr::Ident(name) => self.named(name),
            Expr::Select(select) => {
                let operand = self.follow(&select.operand)?;
                Some(self.read(operand, &select.field)).filter(|_| !select.test)
            }
            Expr::Comprehension(each) => self.comprehension(each),
            Expr::Call(call) if call.func_name == variables::BLOCK => self.block(call),
            _ => {
                let operands = tree::children(tree);
                let places: Vec<_> = operands.iter().map(|operand| self.follow(operand)).collect();
                if !matches!(&tree.expr, Expr::Call(call) if call.func_name == "hasValue") {
                    self.take_values(&places);
                }
                let Expr::Call(call) = &tree.expr else { return None };
                self.call(&call.func_name, &operands, places)
            }
        }
    }

    /// For places whose values matter, and not only whether they are there.
    fn take_values(&mut self, places: &[Option<Place>]) {
        if places.iter().flatten().any(Place::is_secret_value) {
            let warning = Diagnostic::warning("a Secret's values are hidden, so this reads an empty text");
            self.warn(warning.help("give it to the pod with `secretKeyRef` or a volume"));
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        if !self.is_in_variable && !self.review.warnings.contains(&warning) {
            self.review.warnings.push(warning);
        }
    }

    fn named(&self, name: &str) -> Option<Place> {
        if let Some((_, place)) = self.bound.iter().rfind(|(bound, _)| bound == name) {
            return place.clone();
        }
        Some(match name {
            "object" => Place::root(self.subjects.object.clone(), false),
            "namespaceObject" => Place::root(Subject::Kind("Namespace".into()), false),
            "resource" => Place::root(self.subjects.resource.clone(), false),
            "resources" => Place::root(Subject::Resource, true),
            "container" => Place::root(Subject::Container, false),
            "containers" => Place::root(Subject::Container, true),
            _ => return None,
        })
    }

    fn read(&mut self, place: Place, key: &str) -> Place {
        let place = place.inner(key);
        let read = FieldRead::new(place.of.clone(), &place.path, self.at);
        if !self.is_in_variable && !self.review.reads.contains(&read) {
            self.review.reads.push(read);
        }
        place
    }

    fn block(&mut self, block: &CallExpr) -> Option<Place> {
        let [slots, body] = &block.args[..] else { return None };
        self.is_in_variable = true;
        for (index, slot) in tree::children(slots).into_iter().enumerate() {
            let place = self.follow(slot);
            self.bound.push((variables::slot_name(index), place));
        }
        self.is_in_variable = false;
        self.follow(body)
    }

    fn comprehension(&mut self, each: &ComprehensionExpr) -> Option<Place> {
        let range = self.follow(&each.iter_range);
        let item = range.clone().map(|range| range.inner(FieldRead::ITEMS));
        // With one variable, a loop over a map gets its keys.
        let item = item.filter(|item| each.iter_var2.is_some() || !item.is_secret_value());
        let start = self.follow(&each.accu_init);
        let depth = self.bound.len();
        self.bound.push((each.accu_var.clone(), start));
        let result = self.follow(&each.result);
        match &each.iter_var2 {
            Some(value) => self.bound.extend([(each.iter_var.clone(), None), (value.clone(), item)]),
            None => self.bound.push((each.iter_var.clone(), item)),
        }
        self.follow(&each.loop_cond);
        self.follow(&each.loop_step);
        self.bound.truncate(depth);
        if is_filter(each) { range } else { result }
    }

    fn call(&mut self, name: &str, operands: &[&IdedExpr], mut places: Vec<Option<Place>>) -> Option<Place> {
        match (name, operands) {
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [_, key]) => {
                Some(self.read(places.swap_remove(0)?, tree::text(key).unwrap_or(FieldRead::ITEMS)))
            }
            ("orValue" | "or" | "value", [_, ..]) => places.swap_remove(0),
            ("lookup", [version, kind, ..]) if tree::text(version) == Some("v1") => {
                Some(Place::root(Subject::Kind(tree::text(kind)?.into()), false))
            }
            (_, [left, right]) if compares_as_text(name, [left, right], &places) => {
                let surprise =
                    if ORDERINGS.contains(&name) { "`512Mi` comes after `2Gi`" } else { "`1024Mi` is not `1Gi`" };
                let warning = Diagnostic::warning(format!("a quantity is compared as text, where {surprise}"));
                self.warn(warning.help("compare amounts, as in `quantity(A).compareTo(quantity(B)) <= 0`"));
                None
            }
            _ => None,
        }
    }
}

/// Whether the loop's step is `CONDITION ? RESULT + [ITEM] : RESULT`.
fn is_filter(each: &ComprehensionExpr) -> bool {
    let nth = |tree, index: usize| tree::children(tree).get(index).copied();
    let added = nth(&each.loop_step, 1).and_then(|sum| nth(sum, 1)).filter(|list| matches!(list.expr, Expr::List(_)));
    added
        .and_then(|list| nth(list, 0))
        .is_some_and(|item| matches!(&item.expr, Expr::Ident(name) if *name == each.iter_var))
}

fn compares_as_text(operator: &str, operands: [&IdedExpr; 2], places: &[Option<Place>]) -> bool {
    let fields = places.iter().flatten().filter(|place| place.is_quantity()).count();
    let amounts: Vec<_> =
        operands.into_iter().filter_map(tree::text).filter(|text| quantity::millis(text).is_some()).collect();
    let has_unit = amounts.iter().any(|amount| amount.ends_with(char::is_alphabetic));
    match operator {
        _ if ORDERINGS.contains(&operator) => has_unit || fields + amounts.len() == 2 && fields > 0,
        // The API server has one spelling for zero.
        _ if EQUALITIES.contains(&operator) => fields + amounts.len() == 2 && fields > 0 && amounts != ["0"],
        _ => false,
    }
}
