//! The shapes that input is checked against: fnsmith's CRDs, and any others among the inputs.

use std::sync::{LazyLock, OnceLock};

use fnsmith_builtins::CRDS;
use fnsmith_object::{
    GroupKind,
    shape::{KindShape, Shape},
};
use fnsmith_pipeline::Crds;

type Versions = Vec<KindShape>;

pub(super) struct Shapes {
    /// A family's are decoded only if the input has one of its kinds.
    built_in: Vec<(&'static Crds, OnceLock<Versions>)>,
    given: Versions,
}

impl Shapes {
    pub(super) fn new<'a>(documents: impl Iterator<Item = &'a str>) -> Self {
        Self {
            built_in: CRDS.iter().map(|crds| (crds, OnceLock::new())).collect(),
            given: documents.flat_map(KindShape::all_in).collect(),
        }
    }

    /// The shape, and whether it is of this very version. Another version's still tells what is a string.
    pub(super) fn find(&self, api_version: &str, kind: &str) -> (&Shape, bool) {
        static ANY_OBJECT: LazyLock<Shape> = LazyLock::new(Shape::any_object);
        let wanted = GroupKind::new(api_version, kind);
        let relevant = self.built_in.iter().filter(|(crds, _)| crds.group == wanted.group);
        let known = relevant.flat_map(|(crds, decoded)| decoded.get_or_init(|| crds.shapes())).chain(&self.given);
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
    fn every_built_in_kind_is_found_by_its_familys_group_with_the_shape_of_its_crd() {
        let shapes = Shapes::new(std::iter::empty());
        let kinds: Vec<_> = CRDS.iter().flat_map(|crds| KindShape::all_in(crds.yaml)).collect();
        assert!(kinds.len() > CRDS.len());
        for KindShape { api_version, kind, shape } in kinds {
            let (found, is_of_version) = shapes.find(&api_version, &kind);
            assert!(is_of_version, "{api_version} {kind}");
            assert_eq!(format!("{found:?}"), format!("{shape:?}"));
        }
    }
}
