//! Changes to a syntax tree, made at load.

use cel::{
    Env, IdedExpr,
    common::ast::{ComprehensionExpr, Expr, ListExpr, LiteralValue, operators},
};

use crate::{
    library::{IN_ASCII, IN_KEY_ORDER, IN_UTC, IS_NONE, UNWRAPPED},
    tree::{self, call, node},
};

/// Those that an offset changes.
const TIME_GETTERS: [&str; 8] =
    ["getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getHours", "getMinutes"];

/// Makes one name of `lists.range` and `net.IP`, which the parser takes for parts of a variable.
pub(crate) fn join_dotted_names(tree: &mut IdedExpr, env: &Env) {
    if let Some(name) = dotted(tree).filter(|name| env.types().find_type(name).is_some()) {
        tree.expr = Expr::Ident(name);
    }
    if let Expr::Call(call) = &mut tree.expr
        && let Some(namespace) = call.target.as_deref().and_then(dotted)
    {
        let name = format!("{namespace}.{}", call.func_name);
        if env.function(&name).is_some() {
            call.func_name = name;
            call.target = None;
        }
    }
    tree::children_mut(tree).into_iter().for_each(|child| join_dotted_names(child, env));
}

fn dotted(tree: &IdedExpr) -> Option<String> {
    match &tree.expr {
        Expr::Ident(name) => Some(name.clone()),
        Expr::Select(select) if !select.test => Some(format!("{}.{}", dotted(&select.operand)?, select.field)),
        _ => None,
    }
}

/// Changes what the `cel` crate would do in another way than we promise.
pub(crate) fn correct(tree: &mut IdedExpr) {
    tree::children_mut(tree).into_iter().for_each(correct);
    match &mut tree.expr {
        // The crate's order of a map's keys is arbitrary, and a list made in that order would restart pods.
        Expr::Comprehension(each) if !matches!(each.iter_range.expr, Expr::List(_)) => {
            each.iter_range = call(IN_KEY_ORDER, vec![std::mem::take(&mut each.iter_range)]);
        }
        Expr::Call(choice) if ["or", "orValue"].contains(&choice.func_name.as_str()) && choice.args.len() == 1 => {
            if let Some(first) = choice.target.take() {
                *tree = either(*first, choice.args.remove(0), choice.func_name == "orValue");
            }
        }
        Expr::Call(getter) if TIME_GETTERS.contains(&getter.func_name.as_str()) => {
            getter.target = getter.target.take().map(|time| call(IN_UTC, vec![*time]).into());
        }
        Expr::Call(conversion) if conversion.func_name == "duration" && conversion.args.len() == 1 => {
            conversion.args = vec![call(IN_ASCII, std::mem::take(&mut conversion.args))];
        }
        _ => {}
    }
}

/// As in Kubernetes, `first` may be a plain value, and `second` is evaluated only if it is needed.
fn either(first: IdedExpr, second: IdedExpr, unwraps: bool) -> IdedExpr {
    const NAME: &str = "@first";
    let bound = || node(Expr::Ident(NAME.into()));
    let present = if unwraps { call(UNWRAPPED, vec![bound()]) } else { bound() };
    // A loop over nothing is how CEL gives a value a name.
    let binding = ComprehensionExpr {
        iter_range: node(Expr::List(ListExpr::new(Vec::new()))),
        iter_var: "#unused".into(),
        iter_var2: None,
        accu_var: NAME.into(),
        accu_init: first,
        loop_cond: node(Expr::Literal(LiteralValue::Boolean(false.into()))),
        loop_step: bound(),
        result: call(operators::CONDITIONAL, vec![call(IS_NONE, vec![bound()]), second, present]),
    };
    node(Expr::Comprehension(binding.into()))
}
