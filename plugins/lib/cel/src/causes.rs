//! Finds the fields that have decided an expression's result.
//!
//! It walks the tree beside the real evaluator, and asks that for every value. So it knows no function's meaning,
//! only which operands of `&&`, `||`, `? :` and a loop have counted.

use std::sync::atomic::{AtomicUsize, Ordering};

use cel::{
    Context, ExecutionError, IdedExpr,
    common::{
        ast::{CallExpr, ComprehensionExpr, Expr, operators},
        types::{CelBool, CelInt, CelList, CelString},
        value::{CowVal, Val},
    },
};

use crate::{
    library::{IN_KEY_ORDER, UNWRAPPED},
    tree, variables,
};

// A rule that is merely slow must not run out of time for its explanation, so that has limits.
/// Turns of the loops that are traced.
const MAX_TURNS: usize = 200;
/// Turns of one evaluation, which tracing repeats for each level of the tree.
const MAX_EVALUATED_TURNS: usize = 5000;
const MAX_PLACES: usize = 24;
/// These give their first operand, or the same in another wrapping.
const WRAPPERS: [&str; 5] = [IN_KEY_ORDER, UNWRAPPED, "dyn", "value", "optional.of"];

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Part {
    Key(String),
    Index(usize),
}

/// The way to a field, which may be missing. It starts with one of the expression's names.
pub type Place = Vec<Part>;

/// Where a value comes from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// The field that it is.
    place: Option<Place>,
    /// For a list that was put together.
    items: Option<Vec<Origin>>,
    /// The fields that it was computed from, or chosen by.
    causes: Vec<Place>,
}

impl Origin {
    pub(crate) fn field(place: Place) -> Self {
        Self { place: Some(place), ..Self::default() }
    }

    pub(crate) fn list(items: Vec<Self>) -> Self {
        Self { items: Some(items), ..Self::default() }
    }

    fn computed(from: impl IntoIterator<Item = Self>) -> Self {
        let mut causes = Vec::new();
        from.into_iter().for_each(|origin| origin.add_places(&mut causes));
        Self { causes, ..Self::default() }
    }

    fn add_places(self, places: &mut Vec<Place>) {
        for place in self.place.into_iter().chain(self.causes) {
            if places.len() < MAX_PLACES && !places.contains(&place) {
                places.push(place);
            }
        }
        self.items.into_iter().flatten().for_each(|item| item.add_places(places));
    }

    fn inner(&self, part: Part) -> Self {
        match (&self.place, &self.items, part) {
            (Some(place), _, part) => Self::field([place.clone(), vec![part]].concat()),
            (_, Some(items), Part::Index(index)) => items.get(index).cloned().unwrap_or_default(),
            _ => Self::computed([self.clone()]),
        }
    }
}

/// `names` has the origin of each name that counts. Of a field and one inside it, only the inner one is given.
/// For an expression that fails, it gives the first field that is read and is not there.
pub(crate) fn find(tree: &IdedExpr, context: &Context<'_, '_>, names: Vec<(String, Origin)>) -> Vec<Place> {
    if is_costly(tree, context) {
        return Vec::new();
    }
    let has_failed = value(tree, context).is_none();
    let mut tracer = Tracer { bound: names, turns: 0, has_failed, missing: None };
    let origin = tracer.trace(tree, context);
    if tracer.turns > MAX_TURNS {
        return Vec::new();
    }
    let places = if has_failed { Vec::from_iter(tracer.missing) } else { Origin::computed([origin]).causes };
    let is_deepest = |place: &&Place| !places.iter().any(|other| other.len() > place.len() && other.starts_with(place));
    places.iter().filter(is_deepest).cloned().collect()
}

fn is_costly(tree: &IdedExpr, context: &Context<'_, '_>) -> bool {
    let turns = AtomicUsize::new(0);
    let is_past_limit = || turns.fetch_add(1, Ordering::Relaxed) >= MAX_EVALUATED_TURNS;
    let mut counting = context.new_inner_scope();
    counting.set_interrupt(&is_past_limit);
    counting.resolve(tree) == Err(ExecutionError::Interrupted)
}

fn value<'e, 'v>(tree: &'e IdedExpr, context: &'e Context<'_, 'v>) -> Option<CowVal<'e, 'v>> {
    cel::Value::resolve_val(tree, context).ok()
}

fn truth(tree: &IdedExpr, context: &Context<'_, '_>) -> Option<bool> {
    Some(*value(tree, context)?.downcast_ref::<CelBool>()?.inner())
}

fn part(key: &dyn Val) -> Option<Part> {
    let text = key.downcast_ref::<CelString<'_>>().map(|text| Part::Key(text.inner().into()));
    text.or_else(|| Some(Part::Index((*key.downcast_ref::<CelInt>()?.inner()).try_into().ok()?)))
}

struct Tracer {
    /// Innermost last.
    bound: Vec<(String, Origin)>,
    turns: usize,
    /// Whether the whole expression fails, so that a missing field is sought.
    has_failed: bool,
    missing: Option<Place>,
}

impl Tracer {
    fn trace(&mut self, tree: &IdedExpr, context: &Context<'_, '_>) -> Origin {
        match &tree.expr {
            Expr::Ident(name) => self
                .bound
                .iter()
                .rfind(|(bound, _)| bound == name)
                .map(|(_, origin)| origin.clone())
                .unwrap_or_default(),
            Expr::Select(select) => {
                let field = self.trace(&select.operand, context).inner(Part::Key(select.field.clone()));
                self.note_if_missing(&field, tree, context);
                if select.test { Origin::computed([field]) } else { field }
            }
            Expr::List(list) if list.optional_indices.is_empty() => Origin::list(self.operands(tree, context)),
            Expr::Comprehension(each) => {
                let depth = self.bound.len();
                let origin = self.comprehension(each, context);
                self.bound.truncate(depth);
                origin.unwrap_or_default()
            }
            Expr::Call(call) => {
                self.call(call, tree, context).unwrap_or_else(|| Origin::computed(self.operands(tree, context)))
            }
            _ => Origin::computed(self.operands(tree, context)),
        }
    }

    /// `tree` reads `field`. Operands are traced first, so the first that fails is the outermost that is missing.
    fn note_if_missing(&mut self, field: &Origin, tree: &IdedExpr, context: &Context<'_, '_>) {
        if self.has_failed && self.missing.is_none() && value(tree, context).is_none() {
            self.missing.clone_from(&field.place);
        }
    }

    /// The value of `tree`. If it has none, that may be why the whole expression has failed.
    fn needed<'e, 'v>(&mut self, tree: &'e IdedExpr, context: &'e Context<'_, 'v>) -> Option<CowVal<'e, 'v>> {
        let known = value(tree, context);
        if known.is_none() && self.has_failed {
            self.trace(tree, context);
        }
        known
    }

    fn operands(&mut self, tree: &IdedExpr, context: &Context<'_, '_>) -> Vec<Origin> {
        tree::children(tree).into_iter().map(|operand| self.trace(operand, context)).collect()
    }

    /// `None` if its result is simply computed from all its operands.
    fn call(&mut self, call: &CallExpr, tree: &IdedExpr, context: &Context<'_, '_>) -> Option<Origin> {
        match (call.func_name.as_str(), &tree::children(tree)[..]) {
            (name @ (operators::LOGICAL_AND | operators::LOGICAL_OR), operands) => {
                let deciding = Some(name == operators::LOGICAL_OR);
                let operand = operands.iter().find(|operand| truth(operand, context) == deciding)?;
                Some(Origin::computed([self.trace(operand, context)]))
            }
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                let is_true = truth(condition, context)?;
                Some(self.choice(condition, if is_true { then } else { otherwise }, context))
            }
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
                let inner = self.trace(operand, context).inner(part(value(key, context)?.as_ref())?);
                self.note_if_missing(&inner, tree, context);
                Some(if inner.place.is_some() { inner } else { Origin::computed([inner, self.trace(key, context)]) })
            }
            (operators::IN, [wanted, among]) => self.membership(wanted, among, context),
            (operators::ADD, [left, right]) => {
                Some(Origin::list([self.items(left, context)?, self.items(right, context)?].concat()))
            }
            (variables::BLOCK, [slots, body]) => Some(self.block(slots, body, context)),
            (name, [operand]) if WRAPPERS.contains(&name) => Some(self.trace(operand, context)),
            _ => None,
        }
    }

    /// Points at the key of a map, or at the item that a list has.
    fn membership(&mut self, wanted: &IdedExpr, among: &IdedExpr, context: &Context<'_, '_>) -> Option<Origin> {
        let (sought, collection) = (value(wanted, context)?, value(among, context)?);
        let part = match collection.downcast_ref::<CelList<'_>>() {
            Some(list) => Part::Index(list.inner().iter().position(|item| item.equals(sought.as_ref()))?),
            None => part(sought.as_ref())?,
        };
        Some(Origin::computed([self.trace(among, context).inner(part), self.trace(wanted, context)]))
    }

    fn choice(&mut self, condition: &IdedExpr, branch: &IdedExpr, context: &Context<'_, '_>) -> Origin {
        let mut chosen = self.trace(branch, context);
        let causes = Origin::computed([self.trace(condition, context)]).causes;
        let is_sum = matches!(&branch.expr, Expr::Call(call) if call.func_name == operators::ADD);
        match chosen.items.as_mut().map(|items| items.last_mut()) {
            // This is how `filter` adds an item. Those that it passes over decide nothing.
            Some(Some(added)) if is_sum => added.causes.extend(causes),
            Some(_) if matches!(branch.expr, Expr::Ident(_)) => {}
            _ => chosen.causes.extend(causes),
        }
        chosen
    }

    /// `None` if `tree` gives no list.
    fn items(&mut self, tree: &IdedExpr, context: &Context<'_, '_>) -> Option<Vec<Origin>> {
        let length = value(tree, context)?.downcast_ref::<CelList<'_>>()?.inner().len();
        let list = self.trace(tree, context);
        Some((0..length).map(|index| list.inner(Part::Index(index))).collect())
    }

    fn block(&mut self, slots: &IdedExpr, body: &IdedExpr, context: &Context<'_, '_>) -> Origin {
        let mut inner = context.new_inner_scope();
        for (index, slot) in tree::children(slots).into_iter().enumerate() {
            let Some(known) = self.needed(slot, &inner).map(CowVal::into_owned) else { continue };
            let origin = self.trace(slot, &inner);
            self.bound.push((variables::slot_name(index), origin));
            inner.add_variable_as_val(variables::slot_name(index), known);
        }
        self.trace(body, &inner)
    }

    /// `None` if it fails, or takes too long.
    fn comprehension(&mut self, each: &ComprehensionExpr, context: &Context<'_, '_>) -> Option<Origin> {
        let range = self.needed(&each.iter_range, context)?;
        let range_origin = self.trace(&each.iter_range, context);
        let mut inner = context.new_inner_scope();
        inner.add_variable_as_val(&each.accu_var, self.needed(&each.accu_init, context)?.into_owned());
        let mut so_far = self.trace(&each.accu_init, context);
        let depth = self.bound.len();
        let mut items = range.as_iterable()?.iter();
        let mut index = 0;
        while let Some(item) = items.next().filter(|_| truth(&each.loop_cond, &inner) != Some(false)) {
            self.turns += 1;
            (self.turns <= MAX_TURNS).then_some(())?;
            self.bound.push((each.accu_var.clone(), so_far.clone()));
            self.bind_item(each, (range.as_ref(), &range_origin), (index, item), &mut inner)?;
            // In `all` and `exists`, a later item may make up for one that fails.
            if let Some(next) = self.needed(&each.loop_step, &inner).map(CowVal::into_owned) {
                so_far = self.trace(&each.loop_step, &inner);
                inner.add_variable_as_val(&each.accu_var, next);
            }
            self.bound.truncate(depth);
            index += 1;
        }
        if index == 0 {
            so_far.causes.extend(Origin::computed([range_origin]).causes);
        }
        self.bound.push((each.accu_var.clone(), so_far));
        Some(self.trace(&each.result, &inner))
    }

    /// Binds the loop's variables for one turn. Going through a map, `item` is a key.
    fn bind_item<'v>(
        &mut self,
        each: &ComprehensionExpr,
        (range, range_origin): (&(dyn Val + 'v), &Origin),
        (index, item): (usize, &(dyn Val + 'v)),
        context: &mut Context<'_, 'v>,
    ) -> Option<()> {
        let is_list = range.downcast_ref::<CelList<'v>>().is_some();
        let origin = range_origin.inner(if is_list { Part::Index(index) } else { part(item)? });
        let mut bind = |name: &String, value: Box<dyn Val + 'v>, origin: Origin| {
            context.add_variable_as_val(name, value);
            self.bound.push((name.clone(), origin));
        };
        match &each.iter_var2 {
            None => bind(&each.iter_var, item.clone_as_boxed(), origin),
            Some(second) if is_list => {
                bind(&each.iter_var, Box::new(CelInt::from(index as i64)), Origin::default());
                bind(second, item.clone_as_boxed(), origin);
            }
            Some(second) => {
                bind(&each.iter_var, item.clone_as_boxed(), origin.clone());
                bind(second, range.as_indexer()?.get(item).ok()?.into_owned(), origin);
            }
        }
        Some(())
    }
}
