//! Where two documents differ.

use fnsmith_sdk::{ItemId, merge_key};
use serde_json::Value;

use crate::{
    json::items,
    path::{Path, Segment},
};

/// For each item of `new`, the index of its earlier self in `old`. `list` is the name of the list.
pub fn pair_items(list: &str, old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut pairs = vec![None; new.len()];
    let mut taken = vec![false; old.len()];

    // First the items that are certainly the same: by identity where the list has one, else by content.
    for (position, item) in new.iter().enumerate() {
        let id = ItemId::of(list, item);
        let is_same = |other: &Value| if id.is_some() { ItemId::of(list, other) == id } else { other == item };
        pairs[position] = take(old, &mut taken, position, |_, other| is_same(other));
    }
    // Then those that were edited, such as a port whose protocol changed.
    for (position, item) in new.iter().enumerate() {
        if pairs[position].is_none() {
            pairs[position] = match merge_key(list, item) {
                Some(key) => take(old, &mut taken, position, |_, other| other[key] == item[key]),
                None => take(old, &mut taken, position, |index, _| index == position),
            };
        }
    }
    pairs
}

/// Takes the first free item that `fits`. It tries `likely` first, since most items do not move.
fn take(old: &[Value], taken: &mut [bool], likely: usize, fits: impl Fn(usize, &Value) -> bool) -> Option<usize> {
    let mut candidates = (likely..old.len()).take(1).chain(0..old.len());
    let found = candidates.find(|&index| !taken[index] && fits(index, &old[index]))?;
    taken[found] = true;
    Some(found)
}

/// The innermost paths at which two documents differ.
pub fn changes(old: &Value, new: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    compare(old, new, &Path::default(), &mut found);
    found
}

fn compare(old: &Value, new: &Value, path: &Path, found: &mut Vec<Path>) {
    if old == new {
        return;
    }
    let before = found.len();
    match (old, new) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => compare_maps(old, new, path, found),
        (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
            compare_lists(items(old), items(new), path, found)
        }
        _ => {}
    }
    if found.len() == before {
        found.push(path.clone());
    }
}

fn compare_maps(old: &Value, new: &Value, path: &Path, found: &mut Vec<Path>) {
    let old_keys = old.as_object().into_iter().flat_map(|map| map.keys());
    let new_keys = new.as_object().into_iter().flat_map(|map| map.keys());
    for key in old_keys.chain(new_keys.filter(|key| old.get(key).is_none())) {
        compare(&old[key], &new[key], &path.key(key), found);
    }
}

fn compare_lists(old: &[Value], new: &[Value], path: &Path, found: &mut Vec<Path>) {
    let list = path.last_key();
    let pairs = pair_items(list, old, new);
    for (index, (item, pair)) in new.iter().zip(&pairs).enumerate() {
        let item_path = path.join(Segment::item(list, index, item));
        match pair {
            Some(earlier) => compare(&old[*earlier], item, &item_path, found),
            None => found.push(item_path),
        }
    }
    let removed = old.iter().enumerate().filter(|(index, _)| !pairs.contains(&Some(*index)));
    found.extend(removed.map(|(index, item)| path.join(Segment::item(list, index, item))));
    let is_reordered = !pairs.iter().flatten().is_sorted();
    if is_reordered {
        found.push(path.clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Path, changes, pair_items};

    #[test]
    fn list_items_are_matched_by_merge_key() {
        let old = json!({"env": [{"name": "B", "value": "1"}, {"name": "C"}]});
        let new = json!({"env": [{"name": "A"}, {"name": "B", "value": "2"}], "m": {"k": 1}});
        let found = changes(&old, &new);
        assert_eq!(
            found.iter().map(Path::to_string).collect::<Vec<_>>(),
            ["env[name=A]", "env[name=B].value", "env[name=C]", "m.k"]
        );
        for (pattern, covers) in
            [("env", true), ("env.value", true), ("env[*].value", true), ("env[name=A]", false), ("en", false)]
        {
            assert_eq!(pattern.parse::<Path>().unwrap().covers(&found[1]), covers, "{pattern}");
        }
    }

    #[test]
    fn a_port_is_paired_with_its_own_protocol_before_another() {
        let (tcp, udp) = (json!({"port": 53}), json!({"port": 53, "protocol": "UDP"}));
        let old = [tcp.clone()];
        assert_eq!(pair_items("ports", &old, &[udp.clone(), tcp]), [None, Some(0)]);
        assert_eq!(pair_items("ports", &old, &[udp]), [Some(0)]);
    }
}
