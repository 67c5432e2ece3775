//! Seeded objects, drawn from an API server's own schemas.

mod coverage;
mod hints;
mod objects;
mod server;

pub(crate) use coverage::Coverage;
pub(crate) use objects::Drawer;
pub(crate) use server::Server;

/// The fields of a pod that admission judges by what the cluster has.
pub(crate) const CLUSTER_MATTERS: [&str; 7] = [
    "serviceAccount",
    "serviceAccountName",
    "priority",
    "priorityClassName",
    "preemptionPolicy",
    "runtimeClassName",
    "overhead",
];

/// A number from the environment, for a longer or another run.
pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    /// The dice of one draw, so that it can be repeated without those before it.
    pub(crate) fn of_draw(index: u64) -> Self {
        Self((setting("FNSMITH_SEED", 1) << 32 | index).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub(crate) fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % sides
    }

    pub(crate) fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.roll(choices.len() as u64) as usize]
    }
}
