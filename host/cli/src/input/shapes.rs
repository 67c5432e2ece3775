//! The shapes that input is checked against: fnsmith's CRDs, and any others among the inputs.

use std::sync::{LazyLock, OnceLock};

use fnsmith_builtins::CRDS;
use fnsmith_object::{
    GroupKind, Object,
    shape::{KindShape, Shape},
    yaml,
};
use fnsmith_pipeline::Crds;
use serde_json::Value;

const CRD_KIND: &str = "CustomResourceDefinition";

type Versions = Vec<KindShape>;

pub(super) struct Shapes {
    /// Each family's YAML, which is parsed only if the input has one of its kinds.
    built_in: Vec<(&'static Crds, OnceLock<Versions>)>,
    given: Versions,
}

fn versions(text: &str) -> Versions {
    let mut versions = Vec::new();
    let mut add = |object: Value| {
        if object.kind() == CRD_KIND {
            versions.extend(Shape::of_crd(&object));
        }
    };
    let documents = yaml::read_apart(text, |item| add(item.node.to_value())).unwrap_or_default();
    documents.iter().for_each(|document| add(document.to_value()));
    versions
}

impl Shapes {
    pub(super) fn new<'a>(documents: impl Iterator<Item = &'a str>) -> Self {
        Self {
            built_in: CRDS.iter().map(|crds| (crds, OnceLock::new())).collect(),
            given: documents.filter(|text| text.contains(CRD_KIND)).flat_map(versions).collect(),
        }
    }

    /// The shape, and whether it is of this very version. Another version's still tells what is a string.
    pub(super) fn find(&self, api_version: &str, kind: &str) -> (&Shape, bool) {
        static ANY_OBJECT: LazyLock<Shape> = LazyLock::new(Shape::any_object);
        let wanted = GroupKind::new(api_version, kind);
        let relevant = self.built_in.iter().filter(|(crds, _)| crds.group == wanted.group);
        let known = relevant.flat_map(|(crds, parsed)| parsed.get_or_init(|| versions(crds.yaml))).chain(&self.given);
        let same_kind = known.filter(|known| known.kind == kind && GroupKind::new(&known.api_version, kind) == wanted);
        match same_kind.min_by_key(|known| known.api_version != api_version) {
            Some(known) => (&known.shape, known.api_version == api_version),
            None if kind == "ConfigMap" => (Shape::standard(api_version, kind).unwrap_or(&ANY_OBJECT), true),
            None => (&ANY_OBJECT, false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_kind_is_found_by_its_familys_group() {
        let shapes = Shapes::new(std::iter::empty());
        let kinds: Vec<_> = CRDS.iter().flat_map(|crds| versions(crds.yaml)).collect();
        assert!(kinds.len() > CRDS.len());
        for KindShape { api_version, kind, .. } in kinds {
            assert!(shapes.find(&api_version, &kind).1, "{api_version} {kind}");
        }
    }
}
