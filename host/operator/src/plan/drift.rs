//! Tells drift from the server's own doing, with no request and no saved state.
//!
//! Live never equals rendered: the server adds defaults and rewrites quantities, and admission may
//! rewrite anything. But neither takes a field from us, and every other writer does. So a field
//! has drifted if it differs and is no longer ours, or if an editor added it.

use std::fmt;

use fnsmith_pipeline::{
    identity::{items, text},
    path::{Path, Segment, changes},
};
use serde_json::Value;

use super::fields::{self, find_item};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Difference {
    Changed,
    Removed,
    Added,
    Reordered,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    pub path: Path,
    pub difference: Difference,
    /// The server keeps no record of who removed or reordered something.
    pub manager: Option<String>,
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}", self.path, format!("{:?}", self.difference).to_lowercase())?;
        self.manager.iter().try_for_each(|manager| write!(f, " by {manager}"))
    }
}

pub(super) fn find(body: &Value, live: &Value, editors: &[String]) -> Vec<Drift> {
    let mut found = Vec::new();
    lost(body, live, fields::ours(live), &Path::default(), &mut found);
    let mut drifts: Vec<_> = (found.into_iter())
        .map(|(path, difference)| {
            let mut others =
                fields::entries(live).filter(|entry| !fields::is_ours(entry) && difference == Difference::Changed);
            let holder = others.find(|entry| fields::holds(&entry["fieldsV1"], live, &path));
            Drift { manager: holder.map(|entry| text(&entry["manager"]).into()), path, difference }
        })
        .collect();
    for entry in fields::entries(live) {
        let Some((taken, _)) = fields::divide(entry, live, editors, false) else { continue };
        let mut paths = Vec::new();
        added(&taken, body, live, &Path::default(), &mut paths);
        let manager = Some(text(&entry["manager"]).to_owned());
        drifts.extend(paths.into_iter().map(|path| Drift {
            path,
            difference: Difference::Added,
            manager: manager.clone(),
        }));
    }
    drifts
}

/// Finds the fields of `wanted` that differ in `live` and are not in `own`, our field set.
fn lost(wanted: &Value, live: &Value, own: &Value, path: &Path, found: &mut Vec<(Path, Difference)>) {
    let is_empty = |value: &Value| {
        value.as_object().is_some_and(|map| map.is_empty()) || value.as_array().is_some_and(Vec::is_empty)
    };
    // An empty set is a value that we own whole.
    if wanted == live || is_empty(own) || is_empty(wanted) && (wanted.is_array() || !live.is_null()) {
        return;
    }
    match (wanted, own.as_object()) {
        (_, None) if live.is_null() => found.push((path.clone(), Difference::Removed)),
        (_, None) => {
            let inner =
                changes(wanted, live).into_iter().min_by_key(|inner| inner.get(wanted).is_none()).unwrap_or_default();
            let difference = if inner.get(live).is_some() { Difference::Changed } else { Difference::Removed };
            found.push((Path([path.0.clone(), inner.0].concat()), difference));
        }
        (Value::Object(fields), Some(_)) => {
            for (key, value) in fields.iter().filter(|(key, value)| live[key] != **value) {
                lost(value, &live[key], &own[format!("f:{key}")], &path.key(key), found);
            }
        }
        (Value::Array(list), Some(members)) => {
            let mut owned = vec![None; list.len()];
            for (member, inner) in members {
                if let Some((index, _)) = find_item(wanted, member) {
                    owned[index] = Some((find_item(live, member), inner));
                }
            }
            for (index, (item, owned)) in list.iter().zip(&owned).enumerate() {
                let item_path = path.join(Segment::item(path.last_key(), index, item));
                match owned {
                    Some((Some((_, counterpart)), inner)) => lost(item, counterpart, inner, &item_path, found),
                    None if !items(live).contains(item) => found.push((item_path, Difference::Removed)),
                    _ => {}
                }
            }
            // Order belongs to nobody, and matters: `$(VAR)` sees only earlier variables.
            if !owned.iter().filter_map(|owned| Some((*owned)?.0?.0)).is_sorted() {
                found.push((path.clone(), Difference::Reordered));
            }
        }
        _ => {}
    }
}

/// Finds the members of an editor's field set that are live and not wanted.
fn added(set: &Value, wanted: &Value, live: &Value, path: &Path, found: &mut Vec<Path>) {
    for (member, inner) in set.as_object().into_iter().flatten() {
        let (segment, wanted, live) = match (member.strip_prefix("f:"), find_item(live, member)) {
            (Some(key), _) => (Segment::Key(key.into()), &wanted[key], &live[key]),
            (None, Some((index, item))) => {
                let counterpart = find_item(wanted, member).map_or(&Value::Null, |(_, item)| item);
                (Segment::item(path.last_key(), index, item), counterpart, item)
            }
            (None, None) => continue,
        };
        let is_unit =
            matches!(segment, Segment::Item { .. }) || inner.as_object().is_some_and(|members| members.is_empty());
        match (live.is_null(), is_unit && wanted.is_null()) {
            (true, _) => {}
            (false, true) => found.push(path.join(segment)),
            (false, false) => added(inner, wanted, live, &path.join(segment), found),
        }
    }
}
