//! How a Function stands by its parts, which are the children that are Functions themselves.

use fnsmith_object::{Cause, Object, Reason};
use serde_json::Value;

/// From the least to the most serious.
#[derive(Clone, Debug, PartialEq)]
pub enum PartTrouble {
    /// It is on its way.
    Waiting(Cause),
    /// It is not ready, and waits for nothing.
    Down(Cause),
    Stalled(Cause),
}

impl PartTrouble {
    /// That of the part that is worst off. `cause_of` reads one of a part's conditions.
    pub fn worst<'a>(
        parts: impl IntoIterator<Item = &'a Value>,
        cause_of: impl Fn(&Value, &Value) -> Cause,
    ) -> Option<Self> {
        let troubles = parts.into_iter().filter_map(|part| Self::of(part, |condition| cause_of(part, condition)));
        troubles.min_by_key(|trouble| match trouble {
            Self::Stalled(_) => 0,
            Self::Down(_) => 1,
            Self::Waiting(_) => 2,
        })
    }

    fn of(part: &Value, cause_of: impl Fn(&Value) -> Cause) -> Option<Self> {
        let name = format!("{} `{}`", part.kind(), part.name());
        let told = |reason: Reason, state: &str, condition: &Value| {
            let own = cause_of(condition);
            Cause::new(reason, format!("its {name} is {state} ({}): {}", own.reason, own.message))
        };
        if is_behind(part) {
            let message = format!("its {name} has no status for its present spec yet");
            return Some(Self::Waiting(Cause::new(Reason::PartNotReady, message)));
        }
        if let Some(stalled) = part.true_condition("Stalled") {
            return Some(Self::Stalled(told(Reason::PartStalled, "stalled", stalled)));
        }
        let unready = part.condition("Ready").filter(|ready| ready["status"] != "True")?;
        let cause = told(Reason::PartNotReady, "not ready", unready);
        Some(if unready["status"] == "False" { Self::Down(cause) } else { Self::Waiting(cause) })
    }
}

/// Whether its status is about an earlier spec. One with no status says nothing, as its renderer may give none.
pub(crate) fn is_behind(function: &Value) -> bool {
    function.observed_generation().is_some_and(|seen| Some(seen) != function.generation())
}

#[cfg(test)]
mod tests {
    use fnsmith_object::text;
    use serde_json::json;

    use super::*;

    fn part(observed: i64, conditions: Value) -> Value {
        let status = json!({"observedGeneration": observed, "conditions": conditions});
        json!({"kind": "Sink", "metadata": {"name": "out", "generation": 2}, "status": status})
    }

    fn worst(parts: &[&Value]) -> Option<PartTrouble> {
        let cause_of = |_: &Value, condition: &Value| Cause::new(Reason::from(text(&condition["reason"])), "why");
        PartTrouble::worst(parts.iter().copied(), cause_of)
    }

    #[test]
    fn the_part_that_is_worst_off_speaks_and_an_old_status_proves_nothing() {
        let ready = |status: &str| json!({"Ready": {"status": status, "reason": "Progressing"}});
        let (fine, outdated) = (part(2, ready("True")), part(1, ready("True")));
        let (starting, down) = (part(2, ready("Unknown")), part(2, ready("False")));
        let stalled = part(2, json!([{"type": "Stalled", "status": "True", "reason": "Rejected"}]));
        assert_eq!(worst(&[&fine, &part(2, json!([])), &json!({"metadata": {"generation": 1}})]), None);
        assert!(matches!(worst(&[&fine, &outdated]), Some(PartTrouble::Waiting(_))));
        assert!(matches!(worst(&[&starting]), Some(PartTrouble::Waiting(_))));
        assert!(matches!(worst(&[&starting, &down]), Some(PartTrouble::Down(_))));
        let cause = Cause::new(Reason::PartStalled, "its Sink `out` is stalled (Rejected): why");
        assert_eq!(worst(&[&down, &stalled, &starting]), Some(PartTrouble::Stalled(cause)));
    }
}
