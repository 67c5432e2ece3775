//! Warnings about a config that loads: the plugin's own, and those of fields that no object has.

use std::cell::LazyCell;

use fnsmith_object::{
    GroupKind,
    shape::{Lack, Shape},
};
use fnsmith_sdk::{Diagnostic, FieldRead, Subject};

use crate::{
    catalogue::{Catalogue, Crds},
    step::Step,
};

const MAX_WARNINGS: usize = 100;
const WORKLOADS: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"];
const CONTAINER: [&str; 5] = ["spec", "template", "spec", "containers", FieldRead::ITEMS];

/// `kinds` are those of the Functions that the step may get. Each warning's field is a path in the config.
pub(crate) fn warnings(step: Step<'_>, kinds: &[GroupKind], catalogue: &Catalogue) -> Vec<Diagnostic> {
    let review = &step.loaded.review;
    let functions = LazyCell::new(|| function_shapes(kinds, catalogue));
    let mut warnings = review.warnings.clone();
    for read in &review.reads {
        let Some(lack) = lack(read, || &functions) else { continue };
        let path = read.path[..=lack.depth].join(".").replace(".*", "[*]");
        let warning = Diagnostic::warning(format!("{} has no field `{path}`", in_words(&read.of)));
        let warning = warning.at(&*read.field).help(lack.help);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings.truncate(MAX_WARNINGS);
    warnings
}

fn lack<'a>(read: &FieldRead, functions: impl FnOnce() -> &'a Vec<Shape>) -> Option<Lack> {
    let path = &read.path;
    // Every kind has the same metadata, and reading the CRDs takes time.
    if read.of != Subject::Container && path.first().is_some_and(|key| key == "metadata") {
        return Shape::named("Deployment")?.lack(path);
    }
    match &read.of {
        Subject::Function => lack_in_all(functions(), path),
        Subject::Container => Shape::named("Deployment")?.at(&CONTAINER)?.lack(path),
        Subject::Workload => lack_in_all(WORKLOADS.into_iter().filter_map(Shape::named), path),
        // A field of the spec itself may be that of a custom kind.
        Subject::Resource => lack_in_all(Shape::all_standard(), path).filter(|lack| lack.depth > 1),
        Subject::Kind(kind) if kind == "Pod" && path.first()? == "spec" => {
            Shape::named("Deployment")?.at(&CONTAINER[..2])?.lack(path)
        }
        Subject::Kind(kind) => Shape::named(kind)?.lack(path),
        _ => None,
    }
}

/// The deepest lack, unless one of the shapes has the path.
fn lack_in_all<'a>(shapes: impl IntoIterator<Item = &'a Shape>, path: &[String]) -> Option<Lack> {
    let lacks: Option<Vec<_>> = shapes.into_iter().map(|shape| shape.lack(path)).collect();
    lacks?.into_iter().min_by_key(|lack| (std::cmp::Reverse(lack.depth), !lack.is_near_miss))
}

/// A kind whose CRD we do not have may have any field.
fn function_shapes(kinds: &[GroupKind], catalogue: &Catalogue) -> Vec<Shape> {
    let families = catalogue.crds.iter().filter(|crds| kinds.iter().any(|kind| kind.group == crds.group));
    let versions: Vec<_> = families.flat_map(Crds::shapes).collect();
    let of_kind = |kind: &GroupKind| {
        let known = versions.iter().filter(|version| GroupKind::new(&version.api_version, &version.kind) == *kind);
        let shapes: Vec<_> = known.map(|version| version.shape.clone()).collect();
        if shapes.is_empty() { vec![Shape::Any] } else { shapes }
    };
    kinds.iter().flat_map(of_kind).collect()
}

fn in_words(subject: &Subject) -> String {
    match subject {
        Subject::Function => "a Function".into(),
        Subject::Container => "a container".into(),
        Subject::Workload => "a workload".into(),
        Subject::Kind(kind) => format!("a {kind}"),
        _ => "a resource".into(),
    }
}
