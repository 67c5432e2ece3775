//! Why a Function's children are written, as the log says it.

use fnsmith_object::LocalHash;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Motive {
    /// The Function is new, or has changed.
    #[default]
    Edit,
    /// Its plugins have changed, or something that they look up, or it is taken over.
    Rollout,
    WayBack,
    Drift,
}

/// What a Function was last reconciled from. A child may be pruned long after the change that dropped it.
#[derive(Default)]
pub struct Motives {
    inputs: Option<(LocalHash, LocalHash)>,
    last: Motive,
}

impl Motives {
    /// `function` and `placement` name the inputs of this reconcile. `ordered` is the motive of a rollout's move.
    pub fn now(&mut self, function: LocalHash, placement: LocalHash, ordered: Option<Motive>) -> Motive {
        self.last = ordered.unwrap_or(match self.inputs.replace((function, placement)) {
            Some(earlier) if earlier == (function, placement) => self.last,
            Some((earlier, _)) if earlier == function => Motive::Rollout,
            _ => Motive::Edit,
        });
        self.inputs = Some((function, placement));
        self.last
    }
}

#[cfg(test)]
mod tests {
    use super::{Motive::*, *};

    #[test]
    fn a_motive_lasts_until_an_input_changes() {
        let mut motives = Motives::default();
        let inputs = [(1, 1, None), (1, 2, None), (1, 2, None), (1, 1, Some(WayBack)), (1, 1, None), (2, 1, None)];
        let found = inputs.map(|(function, placement, ordered)| {
            motives.now(LocalHash::of(function), LocalHash::of(placement), ordered)
        });
        assert_eq!(found, [Edit, Rollout, Rollout, WayBack, WayBack, Edit]);
    }
}
