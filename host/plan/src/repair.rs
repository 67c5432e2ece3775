//! Writes that only undo somebody else's, and how they are described to the Function's owner.

use fnsmith_object::{LocalHash, ObjectKey, path::Path};
use serde_json::Value;

use crate::{
    drift::{Difference, Drift, MAX_DRIFTS_NAMED},
    plan::Child,
};

/// Names the plugin that set a path of a rendered resource. None is known for resources that were saved.
pub(crate) type Authors<'a> = &'a dyn Fn(&Value, &Path) -> Option<String>;

fn wanted_by(author: Option<String>) -> String {
    author.map_or("wanted by what was last accepted".into(), |plugin| format!("wanted by plugin {plugin}"))
}

#[derive(Clone)]
pub(crate) struct Repair {
    pub(crate) child: ObjectKey,
    /// One hash for each field that is put right, by which a fight over the same field is noticed.
    pub(crate) fields: Vec<LocalHash>,
    pub(crate) description: String,
}

impl Repair {
    pub(crate) fn of_fields(child: &Child<'_>, drifts: &[Drift], authors: Authors<'_>) -> Self {
        let describe = |drift: &Drift| match drift.difference {
            Difference::Added => format!("{drift} (no plugin wants it)"),
            _ => format!("{drift} ({})", wanted_by(authors(child.rendered, &drift.path))),
        };
        let mut parts: Vec<_> = drifts.iter().take(MAX_DRIFTS_NAMED).map(describe).collect();
        if drifts.len() > MAX_DRIFTS_NAMED {
            parts.push(format!("{} more", drifts.len() - MAX_DRIFTS_NAMED));
        }
        let key = child.id.key();
        Self {
            child: key,
            fields: drifts.iter().map(|drift| LocalHash::of((key, &drift.path))).collect(),
            description: format!("{} {}: {}", child.id.kind, child.id.name, parts.join(", ")),
        }
    }

    /// For a child that was deleted, or replaced as a whole.
    pub(crate) fn of_whole(child: &Child<'_>, authors: Authors<'_>) -> Self {
        let managers = child.other_managers();
        let fate = match child.live {
            None => "deleted".into(),
            Some(_) if managers.is_empty() => "overwritten".into(),
            Some(_) => format!("overwritten by {}", managers.join(", ")),
        };
        let wanted = wanted_by(authors(child.rendered, &Path::default()));
        let description = format!("{} {} was {fate} ({wanted})", child.id.kind, child.id.name);
        Self { child: child.id.key(), fields: vec![LocalHash::of(child.id.key())], description }
    }
}
