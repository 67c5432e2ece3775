//! Tells the host which fields have broken a rule, so that it can name who set them.

use fnsmith_cel::{Part, Place};
use fnsmith_sdk::{Diagnostic, Step, field};

/// A rule reads these to pick an object, and seldom objects to them.
const PICKING_KEYS: [&str; 3] = ["apiVersion", "kind", "name"];

/// For a rule over the Function and its resources.
pub(crate) fn in_step(mut finding: Diagnostic, places: &[Place], step: &Step) -> Diagnostic {
    for place in telling(places) {
        match &place[..] {
            [Part::Key(name), Part::Index(index), inner @ ..] if name == "resources" => {
                let Some(resource) = step.resources.get(*index).filter(|_| !inner.is_empty()) else { continue };
                finding = finding.because_of(resource, path(inner));
            }
            [Part::Key(name), inner @ ..] if name == "object" && !inner.is_empty() && finding.field.is_none() => {
                finding = finding.at(path(inner));
            }
            _ => {}
        }
    }
    finding
}

/// Those of `places` that are worth naming.
pub(crate) fn telling(places: &[Place]) -> impl Iterator<Item = &Place> {
    let only_picks = |place: &Place| matches!(place.last(), Some(Part::Key(key)) if PICKING_KEYS.contains(&&**key));
    places.iter().filter(move |place| places.len() == 1 || !only_picks(place))
}

pub(crate) fn path(parts: &[Part]) -> String {
    path_from(String::new(), parts)
}

pub(crate) fn path_from(start: String, parts: &[Part]) -> String {
    parts.iter().fold(start, |path, part| match part {
        Part::Key(key) => field(&path, key),
        Part::Index(index) => format!("{path}[{index}]"),
    })
}
