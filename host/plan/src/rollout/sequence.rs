//! The placements in the order in which people have asked for them. A stage only ever takes a newer one by itself.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{placement::Placement, report::Phase};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Asked {
    pub(super) placement: Placement,
    pub(super) at: Timestamp,
    /// The fingerprint of the plugin ConfigMaps that it was made from.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) plugins: String,
    /// Some stage has halted or aborted it. This outlasts an edit that removes or pins that stage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) withdrawn: Option<Phase>,
    /// A person has gone back from it, by a revert or an undo.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_taken_back: bool,
}

/// The newest comes first.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Sequence(Vec<Asked>);

impl Sequence {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, placement: &Placement) -> Option<usize> {
        self.0.iter().position(|asked| asked.placement == *placement)
    }

    pub(super) fn get(&self, placement: &Placement) -> Option<&Asked> {
        self.0.iter().find(|asked| asked.placement == *placement)
    }

    /// One that is not listed is older than all that are.
    pub(super) fn is_newer(&self, one: &Placement, other: &Placement) -> bool {
        self.position(one).is_some_and(|one| self.position(other).is_none_or(|other| one < other))
    }

    /// Those that are newer than `placement`, the newest first.
    pub(super) fn after<'a>(&'a self, placement: Option<&'a Placement>) -> impl Iterator<Item = &'a Asked> {
        self.0.iter().take_while(move |asked| Some(&asked.placement) != placement)
    }

    /// Notes what is asked for now, and the plugin ConfigMaps that ask for it.
    pub(super) fn ask(&mut self, placement: &Placement, plugins: &str, now: Timestamp) {
        if let Some(newest) = self.0.first_mut().filter(|newest| newest.placement == *placement) {
            // Any edit of the ConfigMaps ends an undo.
            newest.is_taken_back &= newest.plugins == plugins;
            newest.plugins = plugins.into();
            return;
        }
        if let Some(position) = self.position(placement) {
            self.take_back_after(placement);
            self.0.remove(position);
        }
        // The clock of another shard may be ahead.
        let at = self.0.first().map_or(now, |newest| newest.at.max(now));
        let asked =
            Asked { placement: placement.clone(), at, plugins: plugins.into(), withdrawn: None, is_taken_back: false };
        self.0.insert(0, asked);
    }

    pub(super) fn take_back_after(&mut self, placement: &Placement) {
        for asked in self.0.iter_mut().take_while(|asked| asked.placement != *placement) {
            asked.is_taken_back = true;
        }
    }

    pub(super) fn set_withdrawn(&mut self, placement: &Placement, how: Option<Phase>) {
        for asked in self.0.iter_mut().filter(|asked| asked.placement == *placement) {
            asked.withdrawn = how;
        }
    }

    /// Adds what another shard has seen, and this one has missed.
    pub(super) fn merge(&mut self, other: &Self) {
        let missed = other.0.iter().filter(|asked| self.get(&asked.placement).is_none());
        let missed: Vec<_> = missed.cloned().collect();
        self.0.extend(missed);
        // The first is what is asked for now.
        if let Some((_, older)) = self.0.split_first_mut() {
            older.sort_by_key(|asked| Reverse(asked.at));
        }
    }

    /// The newest always stays.
    pub(super) fn retain(&mut self, keeps: impl Fn(&Placement) -> bool) {
        let newest = self.0.first().map(|asked| asked.placement.clone());
        self.0.retain(|asked| Some(&asked.placement) == newest.as_ref() || keeps(&asked.placement));
    }
}
