//! Follows a render down through the children that are Functions themselves, to their workloads.
//!
//! The operator writes only the first level, and each part then has its own turn. It looks all the way down all the
//! same, so that a cycle is refused before any of it exists.

use fnsmith_object::{Cause, Object, ObjectRef, Reason, Workload, path::Path};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use crate::{
    finding::{Finding, because},
    lookup::for_plugins,
    rendered::{Part, Rendered},
};

/// Levels of parts. A chain whose names keep changing is a cycle too, and ends here.
const MAX_DEPTH: usize = 4;
const MAX_PARTS: usize = 1000;

pub(crate) struct Descent<'a> {
    pub(crate) render: &'a dyn Fn(&Value) -> Rendered,
    pub(crate) is_function: &'a dyn Fn(&Value) -> bool,
}

/// How far a descent has come.
#[derive(Default)]
struct Trail {
    /// From the first Function down to the maker of the part at hand.
    makers: Vec<ObjectRef>,
    count: usize,
    lookups: Vec<ObjectRef>,
}

impl Descent<'_> {
    /// `rendered` is the Function's first level.
    pub(crate) fn run(&self, function: &Value, mut rendered: Rendered) -> Rendered {
        let mut trail = Trail::default();
        if let Err(finding) = self.follow(function, &mut rendered, &mut trail) {
            rendered.refuse(*finding);
        }
        for wanted in trail.lookups {
            if !rendered.lookups.contains(&wanted) {
                rendered.lookups.push(wanted);
            }
        }
        rendered
    }

    fn follow(&self, maker: &Value, rendered: &mut Rendered, trail: &mut Trail) -> Result<(), Box<Finding>> {
        let functions: Vec<_> = rendered.resources.iter().filter(|child| (self.is_function)(child)).cloned().collect();
        if functions.is_empty() {
            return Ok(());
        }
        trail.makers.push(maker.id());
        for function in functions.into_iter().map(for_plugins) {
            if let Err(error) = trail.admit(&function.id()) {
                let plugin = rendered.author(&function, &Path::default()).map(String::from);
                return Err(Finding { plugin, diagnostic: because(Reason::RenderCycle, error) }.into());
            }
            let mut below = (self.render)(&function);
            trail.lookups.extend_from_slice(&below.lookups);
            self.follow(&function, &mut below, trail)?;
            rendered.parts.push(Part { function, rendered: below });
        }
        trail.makers.pop();
        Ok(())
    }
}

impl Trail {
    fn admit(&mut self, part: &ObjectRef) -> Result<(), Diagnostic> {
        self.count += 1;
        let chain = || {
            let links: Vec<_> =
                self.makers.iter().chain([part]).map(|id| format!("{} `{}`", id.kind, id.name)).collect();
            links.join(" makes ")
        };
        let cause = if self.makers.iter().any(|maker| maker.key() == part.key()) {
            format!("there is a cycle: {}", chain())
        } else if self.makers.len() > MAX_DEPTH {
            format!("there is a cycle, or a chain past the limit of {MAX_DEPTH} levels: {}", chain())
        } else if self.count > MAX_PARTS {
            format!("there is a cycle, or a tree past the limit of {MAX_PARTS} parts: {}", chain())
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(cause).help("narrow the plugin's `match`, so that it does not run on what it has made"))
    }
}

/// What going from `old` to `new` does to a part, by way of what its maker writes. No part could tell that from an
/// edit or a deletion by its owner.
pub fn harm_to_parts(old: &Rendered, new: &Rendered) -> Option<Cause> {
    let (before, after) = (old.all_parts(), new.all_parts());
    let is_same = |one: &Part, other: &Part| one.function.id().key() == other.function.id().key();
    let has_workload = |part: &Part| part.rendered.resources.iter().any(|child| Workload::of(child).is_some());
    if let Some(lost) = before.iter().find(|part| has_workload(part) && !after.iter().any(|kept| is_same(part, kept))) {
        let message = format!("its part {} would be deleted, with its workload", lost.function.id());
        return Some(Cause::new(Reason::WorkloadLost, message));
    }
    after.iter().find_map(|part| {
        let Cause { reason, message } = part.rendered.refusal()?;
        let is_harmed = match before.iter().find(|earlier| is_same(earlier, part)) {
            Some(earlier) => earlier.function != part.function && !earlier.rendered.is_refused(),
            // What a new part lacks may come with it.
            None => !reason.to_string().ends_with("Missing"),
        };
        is_harmed.then(|| Cause::new(reason, format!("its part {} would be refused: {message}", part.function.id())))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn function(name: &str) -> Value {
        json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": name, "namespace": "ns"}})
    }

    /// Each Function makes a workload, and the Functions that `makes` names. One with a `spec` is refused.
    fn descend(makes: impl Fn(&str) -> Vec<Value>) -> Rendered {
        let render = |maker: &Value| {
            if maker.spec().is_object() {
                return Rendered::failed("no".into());
            }
            let workload = json!({"kind": "Deployment", "spec": {"template": {"spec": {"containers": []}}}});
            Rendered { resources: [vec![workload], makes(maker.name())].concat(), ..Rendered::default() }
        };
        let first = function("a");
        Descent { render: &render, is_function: &|child| child.kind() == "App" }.run(&first, render(&first))
    }

    fn with_parts(parts: &[Value]) -> Rendered {
        descend(|name| if name == "a" { parts.to_vec() } else { Vec::new() })
    }

    #[test]
    fn parts_come_depth_first_and_may_be_of_their_makers_kind() {
        let rendered = descend(|name| match name {
            "a" => vec![function("b"), function("d")],
            "b" => vec![function("c")],
            _ => Vec::new(),
        });
        assert_eq!(Vec::from_iter(rendered.all_parts().iter().map(|part| part.function.name())), ["b", "c", "d"]);
    }

    #[test]
    fn a_cycle_an_endless_chain_and_a_huge_tree_refuse_the_first_function() {
        let cycle = descend(|name| vec![function(if name == "a" { "b" } else { "a" })]);
        let chain = descend(|name| vec![function(&format!("{name}x"))]);
        let children = |name: &str| (0..50).map(|index| function(&format!("{name}-{index}"))).collect();
        let tree = descend(|name| if name.matches('-').count() < 2 { children(name) } else { Vec::new() });
        for (rendered, expected) in
            [(cycle, "App `a` makes App `b` makes App `a`"), (chain, "4 levels"), (tree, "1000 parts")]
        {
            let cause = rendered.refusal().unwrap();
            assert_eq!(cause.reason, Reason::RenderCycle);
            assert!(cause.message.contains(expected), "{}", cause.message);
            assert!(rendered.resources.is_empty() && rendered.parts.is_empty());
        }
    }

    #[test]
    fn a_part_that_is_dropped_or_newly_refused_is_harm() {
        let (sound, mut broken) = (function("b"), function("b"));
        broken["spec"] = json!({});
        let harm =
            |old: &[Value], new: &[Value]| harm_to_parts(&with_parts(old), &with_parts(new)).map(|cause| cause.reason);
        let (sound, broken) = (&[sound][..], &[broken][..]);
        assert_eq!(harm(sound, &[]), Some(Reason::WorkloadLost));
        assert_eq!(harm(sound, broken), Some(Reason::PluginFailed));
        assert_eq!(harm(&[], broken), Some(Reason::PluginFailed));
        assert_eq!(
            [harm(sound, sound), harm(broken, broken), harm(broken, sound), harm(&[], sound)],
            [None, None, None, None]
        );
    }
}
