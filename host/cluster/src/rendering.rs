//! What follows from a render alone, with no request. The operator and `fnsmith diff` both ask here.

use fnsmith_object::Cause;
use fnsmith_pipeline::{Rendered, harm_to_parts};
use fnsmith_plan::{
    Outcome, newly_unreachable,
    untouched::{PluginsSay, after_render},
};
use serde_json::Value;

/// [`after_render`], for what the pipeline has given.
pub fn why_untouched(function: &Value, rendered: &Rendered, owner_overrides: bool) -> Option<Outcome> {
    let plugins = PluginsSay { suspend: rendered.suspend.as_deref(), refusal: rendered.refusal() };
    after_render(function, plugins, owner_overrides)
}

/// What a rollout from `old` to `new` would break, although the server accepts it and no canary would show it.
/// `children` are those that the Function has.
pub fn unseen_harm(old: Option<&Rendered>, new: &Rendered, children: &[Value]) -> Option<Cause> {
    let before = old.filter(|old| !old.is_refused()).map_or(children, |old| &old.resources);
    let unreachable = newly_unreachable(before, &new.resources).filter(|_| !children.is_empty());
    unreachable.or_else(|| harm_to_parts(old?, new))
}
