//! Tells drift from the server's own doing, with no request and no saved state.
//!
//! Live never equals rendered: the server adds defaults and rewrites quantities, and admission may
//! rewrite anything. But neither takes a field from us, and every other writer does. So a field
//! has drifted if it differs and is no longer ours, or if an editor added it.

use std::{borrow::Cow, cell::LazyCell, collections::HashSet, fmt};

use fnsmith_object::{Object, compare::differences_at, items, path::Path, text};
use serde_json::Value;

use crate::{absorb, fields, item_finder::ItemFinder, place::Place};

/// A message names only the first drifts of a child, so only those are worth a search for their manager.
pub(crate) const MAX_DRIFTS_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, Eq, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Difference {
    Changed,
    Removed,
    Added,
    Reordered,
}

/// One field of a child that somebody else has touched.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    pub(crate) path: Path,
    pub(crate) difference: Difference,
    /// The server keeps no record of who removed or reordered something.
    manager: Option<String>,
}

impl Drift {
    fn new(path: Path, difference: Difference) -> Self {
        Self { path, difference, manager: None }
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}", self.path, self.difference)?;
        self.manager.iter().try_for_each(|manager| write!(f, " by {manager}"))
    }
}

/// How `live` has drifted from `body`, which is what we would apply.
pub(crate) fn find(body: &Value, live: &Value, editors: &[String]) -> Vec<Drift> {
    let mut drifts = Vec::new();
    let root = Place::root_of(body);
    let mut own = Cow::Borrowed(fields::ours(live));
    if live.group_kind().is_add_on() {
        for entry in live.managed_fields().iter().filter(|entry| !fields::is_ours(entry)) {
            mark_shared_maps(own.to_mut(), &entry["fieldsV1"]);
        }
    }
    lost(body, live, &own, &root, &mut drifts);
    for drift in drifts.iter_mut().take(MAX_DRIFTS_NAMED).filter(|drift| drift.difference == Difference::Changed) {
        let mut others = live.managed_fields().iter().filter(|entry| !fields::is_ours(entry));
        let holder = others.find(|entry| fields::holds(&entry["fieldsV1"], live, &drift.path));
        drift.manager = holder.map(|entry| text(&entry["manager"]).into());
    }
    for entry in live.managed_fields() {
        let Some(division) = absorb::divide(entry, live, editors, false) else { continue };
        let mut paths = Vec::new();
        added(&division.taken, body, live, &root, &mut paths);
        for path in paths {
            drifts.push(Drift { path, difference: Difference::Added, manager: Some(text(&entry["manager"]).into()) });
        }
    }
    drifts
}

/// In a kind with no schema, a map whose last field is taken from us looks as if we owned it whole.
fn mark_shared_maps(own: &mut Value, theirs: &Value) {
    let Some((members, others)) = own.as_object_mut().zip(theirs.as_object()) else { return };
    if members.is_empty() && !others.is_empty() {
        members.insert(".".into(), Value::Object(Default::default()));
    }
    members.iter_mut().for_each(|(member, inner)| mark_shared_maps(inner, &theirs[member]));
}

fn is_empty_map(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.is_empty())
}

/// Whether there is nothing to look for in `live`, or below it.
fn is_intact(wanted: &Value, live: &Value, own: &Value) -> bool {
    let is_owned_whole = is_empty_map(own) && !is_empty_map(live);
    // The server drops an empty list, and fills an empty map with defaults.
    let wants_no_items = wanted.as_array().is_some_and(Vec::is_empty);
    let wants_any_map = is_empty_map(wanted) && !live.is_null();
    wanted == live || is_owned_whole || wants_no_items || wants_any_map
}

/// Finds the fields of `wanted` that differ in `live` and are not in `own`, our field set.
fn lost(wanted: &Value, live: &Value, own: &Value, place: &Place, found: &mut Vec<Drift>) {
    if is_intact(wanted, live, own) {
        return;
    }
    match (wanted, own.as_object()) {
        (_, None) if live.is_null() => found.push(Drift::new(place.path.clone(), Difference::Removed)),
        (_, None) => {
            // What the server has added is named only if nothing else differs.
            let inner = differences_at(place.schema, wanted, live).into_iter().min_by_key(|inner| inner.old.is_none());
            found.extend(inner.map(|inner| {
                let difference = if inner.new.is_some() { Difference::Changed } else { Difference::Removed };
                Drift::new(Path([place.path.0.clone(), inner.path.0].concat()), difference)
            }));
        }
        (Value::Object(fields), Some(_)) => {
            for (key, value) in fields.iter().filter(|(key, value)| live[key] != **value) {
                lost(value, &live[key], &own[format!("f:{key}")], &place.field(key), found);
            }
        }
        (Value::Array(_), Some(_)) => lost_items(wanted, live, own, place, found),
        _ => {}
    }
}

/// The same for the items of a list.
fn lost_items(wanted: &Value, live: &Value, own: &Value, place: &Place, found: &mut Vec<Drift>) {
    // For each wanted item, its member of our field set.
    let mut members = vec![None; items(wanted).len()];
    let (mut in_wanted, mut in_live) = (ItemFinder::default(), ItemFinder::default());
    let live_items = LazyCell::new(|| items(live).iter().collect::<HashSet<_>>());
    for (member, inner) in own.as_object().into_iter().flatten() {
        if let Some((index, _)) = in_wanted.find(wanted, member) {
            members[index] = Some((member, inner));
        }
    }
    let mut live_positions = Vec::new();
    for (index, item) in items(wanted).iter().enumerate() {
        let item_place = place.item(index, item);
        match members[index] {
            Some((member, inner)) => {
                if let Some((position, counterpart)) = in_live.find(live, member) {
                    live_positions.push(position);
                    lost(item, counterpart, inner, &item_place, found);
                }
            }
            None if !live_items.contains(item) => found.push(Drift::new(item_place.path, Difference::Removed)),
            None => {}
        }
    }
    // Order belongs to nobody, and matters: `$(VAR)` sees only earlier variables.
    if !live_positions.is_sorted() {
        found.push(Drift::new(place.path.clone(), Difference::Reordered));
    }
}

/// Finds the members of an editor's field set that are live and not wanted.
fn added(set: &Value, wanted: &Value, live: &Value, place: &Place, found: &mut Vec<Path>) {
    let (mut in_wanted, mut in_live) = (ItemFinder::default(), ItemFinder::default());
    for (member, inner) in set.as_object().into_iter().flatten() {
        let (place, wanted, live, is_unit) = match (member.strip_prefix("f:"), in_live.find(live, member)) {
            (Some(key), _) => (place.field(key), &wanted[key], &live[key], is_empty_map(inner)),
            (None, Some((index, item))) => {
                let counterpart = in_wanted.find(wanted, member).map_or(&Value::Null, |(_, item)| item);
                (place.item(index, item), counterpart, item, true)
            }
            (None, None) => continue,
        };
        match (live.is_null(), is_unit && wanted.is_null()) {
            (true, _) => {}
            (false, true) => found.push(place.path),
            (false, false) => added(inner, wanted, live, &place, found),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        claim::editors,
        samples::{entry, managed},
    };

    const A: &str = r#"k:{"name":"A"}"#;
    const B: &str = r#"k:{"name":"B"}"#;

    /// `own` and `theirs` are the field sets of the spec.
    fn drifts(live_spec: Value, own: Value, manager: &str, theirs: Value) -> Vec<String> {
        let wanted = json!({"spec": {"image": "a", "env": [{"name": "A"}, {"name": "B"}]}});
        let live =
            managed(json!({"spec": live_spec}), json!({"f:spec": own}), &[entry(manager, json!({"f:spec": theirs}))]);
        find(&wanted, &live, &editors(&[])).iter().map(ToString::to_string).collect()
    }

    fn env() -> Value {
        json!([{"name": "A"}, {"name": "B"}])
    }

    fn all_ours() -> Value {
        json!({"f:image": {}, "f:env": {A: {}, B: {}}})
    }

    #[test]
    fn defaults_and_admissions_rewrites_are_no_drift() {
        let live = json!({"image": "mirror/a", "env": env(), "dnsPolicy": "ClusterFirst"});
        assert_eq!(drifts(live, all_ours(), "nobody", json!({})), [""; 0]);
    }

    #[test]
    fn a_field_that_anybody_took_and_changed_is_drift() {
        let own = json!({"f:env": {A: {}, B: {}}});
        let changed = drifts(json!({"image": "b", "env": env()}), own.clone(), "rival", json!({"f:image": {}}));
        assert_eq!(changed, ["spec.image was changed by rival"]);
        assert_eq!(drifts(json!({"image": "a", "env": env()}), own, "rival", json!({"f:image": {}})), [""; 0]);
    }

    #[test]
    fn an_addition_is_drift_only_from_an_editor_and_never_the_scale() {
        let live = json!({"image": "a", "env": env(), "hostname": "h", "replicas": 9});
        let theirs = json!({"f:hostname": {}, "f:replicas": {}});
        assert_eq!(
            drifts(live.clone(), all_ours(), "kubectl-edit", theirs.clone()),
            ["spec.hostname was added by kubectl-edit"]
        );
        assert_eq!(drifts(live, all_ours(), "injector", theirs), [""; 0]);
    }

    #[test]
    fn removed_and_reordered_items_are_drift_with_no_author() {
        let removed = drifts(json!({"env": [{"name": "A"}]}), json!({"f:env": {A: {}}}), "nobody", json!({}));
        assert_eq!(removed, ["spec.env[name=B] was removed", "spec.image was removed"]);
        let swapped = json!({"image": "a", "env": [{"name": "B"}, {"name": "A"}]});
        assert_eq!(drifts(swapped, all_ours(), "nobody", json!({})), ["spec.env was reordered"]);
    }
}
