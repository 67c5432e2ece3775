//! The kinds that plugins may make.

use fnsmith_object::GroupKind;

use crate::catalogue::Catalogue;

/// Workload kinds only, each at the version that the operator watches.
const DEFAULT_KINDS: [(&str, &str); 7] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("policy/v1", "PodDisruptionBudget"),
    ("route.openshift.io/v1", "Route"),
];

#[derive(Clone, Debug)]
pub struct AllowedKinds {
    /// For a Function of any kind.
    listed: Vec<GroupKind>,
    /// A kind of Function, and a kind that only such a one may have among its children.
    by_owner: Vec<(GroupKind, GroupKind)>,
    allows_any: bool,
}

impl AllowedKinds {
    pub fn new(catalogue: &Catalogue, extra: &[GroupKind]) -> Self {
        let group_kind = |(api_version, kind): &(&str, &str)| GroupKind::new(api_version, kind);
        let mut by_owner = Vec::new();
        for step in catalogue.default_steps {
            for (owner, kind) in step.group_kinds().zip(step.kinds) {
                by_owner.extend(kind.makes.iter().map(|made| (owner.clone(), group_kind(made))));
            }
        }
        let listed = DEFAULT_KINDS.iter().map(group_kind).chain(extra.iter().cloned()).collect();
        Self { listed, by_owner, allows_any: false }
    }

    pub fn add(&mut self, kinds: &[GroupKind]) {
        self.listed.extend_from_slice(kinds);
    }

    /// For a command that neither writes nor prints resources.
    pub fn allow_any(&mut self) {
        self.allows_any = true;
    }

    /// Whether a Function of any kind may have such a child.
    pub fn allows_everywhere(&self, kind: &GroupKind) -> bool {
        self.allows_any || self.listed.contains(kind)
    }

    pub fn allows(&self, owner: &GroupKind, kind: &GroupKind) -> bool {
        self.allows_everywhere(kind) || self.by_owner.iter().any(|pair| (&pair.0, &pair.1) == (owner, kind))
    }

    /// The kinds that may be below Functions of these kinds, at any depth.
    pub fn below(&self, owners: &[GroupKind]) -> Vec<GroupKind> {
        let mut kinds = self.listed.clone();
        let is_new = |kinds: &[GroupKind], (owner, kind): &(GroupKind, GroupKind)| {
            (owners.contains(owner) || kinds.contains(owner)) && !kinds.contains(kind)
        };
        while let Some((_, kind)) = self.by_owner.iter().find(|pair| is_new(&kinds, pair)) {
            kinds.push(kind.clone());
        }
        kinds
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::{DefaultKind, DefaultStep};

    const KINDS: &[DefaultKind] = &[
        DefaultKind { name: "Job", makes: &[("b.example/v1", "Scaler")], is_refused: false },
        DefaultKind { name: "Flow", makes: &[("a.example/v1", "Job")], is_refused: false },
    ];
    const STEP: DefaultStep = DefaultStep { name: "a", order: 0, api_version: "a.example/v1", kinds: KINDS };

    #[test]
    fn a_kind_for_one_owner_is_for_no_other_and_is_found_at_any_depth() {
        let allowed = AllowedKinds::new(&Catalogue { builtins: &[], default_steps: &[STEP], crds: &[] }, &[]);
        let [flow, job, scaler]: [GroupKind; 3] =
            ["a.example/Flow", "a.example/Job", "b.example/Scaler"].map(|kind| kind.parse().unwrap());
        assert!(allowed.allows(&job, &scaler));
        assert!(!allowed.allows(&flow, &scaler));
        assert_eq!(allowed.below(&[]).len(), DEFAULT_KINDS.len());
        assert_eq!(allowed.below(&[flow])[DEFAULT_KINDS.len()..], [job, scaler]);
    }
}
