//! Finds images that the patches have named and no runtime would take. The API server does not look at them.

use std::collections::BTreeSet;

use fnsmith_container::image::Image;
use fnsmith_sdk::{Diagnostic, Step};

use crate::edit;

pub(crate) fn invalid(step: &mut Step) -> BTreeSet<String> {
    let mut invalid = BTreeSet::new();
    for mut workload in step.workloads() {
        // Its own `containers` would mark it as changed.
        let resource = workload.resource();
        let images = edit::containers(resource).into_iter().filter_map(|place| place.get(resource)["image"].as_str());
        invalid.extend(images.filter(|image| !Image::split(image).is_valid()).map(Into::into));
    }
    invalid
}

pub(crate) fn warning(image: &str) -> Diagnostic {
    let help = match image.ends_with(':') {
        true => "an image with a digest may have no tag, so build the name with `suffix()`",
        false => "write it like `registry.example/team/app:1.0`",
    };
    Diagnostic::warning(format!("`{image}` is no image name, so no pod can start")).help(help)
}
