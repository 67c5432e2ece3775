//! `messageExpression`, as Kubernetes has it.

use fnsmith_cel::{Evaluator, Expression, Scope};

const MAX_BYTES: usize = 5 * 1024;

/// `None` if there is no expression, or if it fails or gives no single line of text. The breach stands either way.
pub(crate) fn computed(expression: Option<&Expression>, evaluator: &mut Evaluator, scope: Scope<'_>) -> Option<String> {
    let value = evaluator.value(expression?, scope).ok()??;
    let text = value.as_str()?.trim();
    (!text.is_empty() && text.len() <= MAX_BYTES && !text.contains('\n')).then(|| text.into())
}
