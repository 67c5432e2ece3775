//! The children that are written while a Function waits for a Secret, since they may be what makes it.

use std::sync::Arc;

use fnsmith_object::{ObjectRef, Reason, Treatment};
use fnsmith_sandbox::Answer;

use crate::{lookup::Resolver, rendered::Rendered};

/// Answers for a Secret that is not there as it would offline.
struct Hopeful(Arc<dyn Resolver>);

impl Resolver for Hopeful {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        match self.0.resolve(wanted) {
            Answer::Absent if wanted.api_version == "v1" && wanted.kind == "Secret" => Answer::Unknown,
            answer => answer,
        }
    }
}

/// Adds them to a render that only lacks Secrets. They come from a whole second render, so every policy has seen them.
pub(crate) fn add(
    rendered: &mut Rendered,
    resolver: &Arc<dyn Resolver>,
    render: impl Fn(&Arc<dyn Resolver>) -> Rendered,
) {
    let lacks_secret = Reason::from("SecretMissing");
    let mut errors = rendered.findings.iter().filter(|finding| finding.is_error());
    if !rendered.is_refused() || !errors.all(|error| error.reason() == lacks_secret) {
        return;
    }
    let mut hoped = render(&(Arc::new(Hopeful(resolver.clone())) as _));
    let is_prerequisite = |resource: &serde_json::Value| Treatment::Prerequisite.applies_to(resource);
    if hoped.withheld.iter().any(is_prerequisite) {
        // The Secret will never come, and the denial is why.
        hoped.findings.retain(|finding| finding.is_error());
        rendered.findings.append(&mut hoped.findings);
    }
    hoped.lookups.retain(|object| !rendered.lookups.contains(object));
    rendered.lookups.append(&mut hoped.lookups);
    rendered.transient |= hoped.transient;
    if hoped.suspend.is_none() {
        rendered.prerequisites = hoped.resources.into_iter().filter(is_prerequisite).collect();
    }
}
