//! The last good revisions, which `fnsmith rollout undo` can go back to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{effect::Proof, placement::Placement, stages::Stages};

const MOST_REVISIONS: usize = 10;
/// Of the modules and manifests, unpacked. The last good revision and the one before it stay whatever their size.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GoodRevision {
    pub revision: Placement,
    pub since: Timestamp,
    pub proof: Proof,
    /// The plugins that it added, changed or removed.
    pub changes: Vec<String>,
    /// The size of each of its blobs, by the start of its digest.
    pub blobs: BTreeMap<String, usize>,
}

/// The newest comes first.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct History(Vec<GoodRevision>);

impl History {
    pub fn entries(&self) -> &[GoodRevision] {
        &self.0
    }

    pub fn get(&self, revision: &Placement) -> Option<&GoodRevision> {
        self.0.iter().find(|entry| entry.revision == *revision)
    }

    /// It drops the oldest that are past a limit, but none that a stage is pinned to.
    pub fn record(&mut self, entry: GoodRevision, stages: &Stages) {
        self.retain(|earlier| earlier.revision != entry.revision);
        self.0.insert(0, entry);
        let is_pinned = |entry: &GoodRevision| stages.pins().any(|(_, pin)| entry.revision.name().starts_with(pin));
        while self.0.len() > MOST_REVISIONS || self.bytes() > MOST_BYTES {
            match self.0.iter().rposition(|entry| !is_pinned(entry)) {
                Some(oldest) if oldest >= 2 => self.0.remove(oldest),
                _ => break,
            };
        }
    }

    /// Adds one as the oldest.
    pub fn keep(&mut self, entry: GoodRevision) {
        self.0.push(entry);
    }

    pub fn retain(&mut self, keeps: impl Fn(&GoodRevision) -> bool) {
        self.0.retain(keeps);
    }

    /// The one that was last good before `revision`.
    pub(super) fn before(&self, revision: &Placement) -> Option<&Placement> {
        let mut older = self.0.iter().map(|entry| &entry.revision).skip_while(|other| *other != revision);
        older.nth(1)
    }

    /// Revisions share most of their modules.
    fn bytes(&self) -> usize {
        let blobs: BTreeMap<_, _> = self.0.iter().flat_map(|entry| &entry.blobs).collect();
        blobs.into_values().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(names: &str, own_mebibytes: usize) -> History {
        let mut history = History::default();
        let stages = crate::rollout::stages::tests::read("- {name: prod, revision: 0123456789ab}").unwrap();
        for name in names.split(' ') {
            history.record(
                GoodRevision {
                    revision: Placement::new(name),
                    since: Timestamp::UNIX_EPOCH,
                    proof: Proof::Soaked,
                    changes: Vec::new(),
                    blobs: [("shared".into(), 10 << 20), (name.into(), own_mebibytes << 20)].into(),
                },
                &stages,
            );
        }
        history
    }

    fn names(history: &History) -> String {
        history.entries().iter().map(|entry| entry.revision.name()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn it_is_bounded_in_count_and_in_bytes_but_always_has_a_way_back() {
        assert_eq!(names(&history("a b c d e f g h i j k l", 1)), "l k j i h g f e d c");
        assert_eq!(names(&history("a b c d e", 18)), "e d c");
        assert_eq!(names(&history("a b c", 100)), "c b");
        assert_eq!(names(&history("a b a", 1)), "a b");
    }

    #[test]
    fn a_pinned_revision_is_never_dropped() {
        assert_eq!(names(&history("0123456789ab a b c d e f g h i j", 1)), "j i h g f e d c b 0123456789ab");
        assert_eq!(names(&history("0123456789ab a b c", 100)), "c b 0123456789ab");
    }

    #[test]
    fn each_revision_but_the_oldest_has_one_before_it() {
        let history = history("a b c", 1);
        let before = |name: &str| history.before(&Placement::new(name)).map(Placement::name);
        assert_eq!([before("c"), before("b"), before("a"), before("x")], [Some("b"), Some("a"), None, None]);
    }
}
