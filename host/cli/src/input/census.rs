//! The Functions of a cluster, and the objects of their families that nothing serves.

use anyhow::bail;
use fnsmith_cluster::{ApiError, Filter};
use fnsmith_object::{GroupKind, Object, ObjectRef};
use fnsmith_pipeline::{Pipeline, why_unserved};
use fnsmith_sdk::Diagnostic;
use serde_json::Value;

use super::{installed::Installed, remote::Remote};

#[derive(Default)]
pub(crate) struct Census {
    /// Of every kind that the pipeline renders.
    pub(crate) functions: Vec<Value>,
    /// One for each kind that the user may not list.
    pub(crate) warnings: Vec<Diagnostic>,
}

fn unlisted(kind: &GroupKind, error: &ApiError) -> Diagnostic {
    let warning = Diagnostic::warning(format!("the kind `{kind}` is left out, since it cannot be listed: {error}"));
    warning.help("run this as a user who may list it")
}

impl Census {
    /// An empty namespace is all.
    pub(crate) fn take(
        remote: &Remote,
        pipeline: &Pipeline,
        namespace: &str,
        labels: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut census = Self::default();
        for kind in pipeline.function_kinds() {
            let group_kind = GroupKind::new(&kind.api_version, &kind.kind);
            match remote.list(&kind.api_version, &kind.kind, namespace, labels) {
                Ok(functions) => census.functions.extend(functions),
                // Somebody with rights on Functions alone can still see to those.
                Err(error) => match error.downcast_ref::<ApiError>().filter(|error| error.is(403)) {
                    Some(refusal) if pipeline.catalogue().is_companion(&group_kind) => {
                        census.warnings.push(unlisted(&group_kind, refusal));
                    }
                    _ => return Err(error),
                },
            }
        }
        Ok(census)
    }

    /// Those that `name`, which is `NAME` or `NAMESPACE/NAME`, stands for. A trigger often has its Function's name,
    /// and comes after it.
    pub(crate) fn named(
        remote: &Remote,
        pipeline: &Pipeline,
        name: &str,
        namespace: Option<&str>,
    ) -> anyhow::Result<Vec<Value>> {
        let (namespace, name) = name.split_once('/').unwrap_or((namespace.unwrap_or_default(), name));
        let mut found = Self::take(remote, pipeline, namespace, None)?.functions;
        found.retain(|function| function.name() == name);
        let is_companion = |function: &Value| pipeline.catalogue().is_companion(&function.group_kind());
        found.sort_by_key(is_companion);
        let Some(first) = found.first().cloned() else {
            bail!("there is no Function `{name}`; check its name and namespace")
        };
        let is_rival = |other: &&Value| match is_companion(other) {
            true => is_companion(&first) && other.namespace() != first.namespace(),
            false => true,
        };
        let rivals = found[1..].iter().filter(is_rival).count();
        if rivals > 0 {
            bail!("{} Functions are named `{name}`; pass --namespace", rivals + 1);
        }
        found.retain(|function| function.namespace() == first.namespace());
        Ok(found)
    }
}

/// A warning for each object in a family's API group that no plugin renders or reads.
pub(crate) fn unserved(
    remote: &Remote,
    pipeline: &Pipeline,
    namespace: &str,
    labels: Option<&str>,
) -> Result<Vec<Diagnostic>, ApiError> {
    let mut warnings = Vec::new();
    for group in pipeline.catalogue().groups() {
        for resource in remote.wait(remote.api.resources_of(&group))? {
            let kind = resource.group_kind();
            // Only a kind of which some object could go unserved is listed.
            let stranger = ObjectRef::new(&resource.api_version, &resource.kind, "", "");
            if why_unserved(pipeline, &stranger).is_none() {
                continue;
            }
            let collection = resource.within(if resource.namespaced { namespace } else { "" });
            match remote.wait(remote.api.list(&collection, Filter { labels, ..Filter::default() })) {
                Ok(objects) => {
                    warnings.extend(objects.iter().filter_map(|object| why_unserved(pipeline, &object.id())))
                }
                Err(error) => warnings.push(unlisted(&kind, &error)),
            }
        }
    }
    Ok(warnings)
}

/// A warning for each kind among `functions` that every operator of the installation is told to leave alone.
pub(crate) fn left_out(remote: &Remote, operator_namespace: &str, functions: &[Value]) -> Vec<Diagnostic> {
    let operators = Installed::all(remote, operator_namespace).unwrap_or_default();
    let mut warnings = Vec::new();
    for same_kind in functions.chunk_by(|one, other| one.group_kind() == other.group_kind()) {
        let (first, kind) = (same_kind[0].id(), same_kind[0].group_kind());
        if !operators.is_empty() && !operators.iter().any(|operator| operator.serves(&kind)) {
            let more = if same_kind.len() > 1 { format!(" and {} more", same_kind.len() - 1) } else { String::new() };
            let cause =
                format!("nothing serves {first}{more}: no operator in `{operator_namespace}` has `--kind {kind}`");
            warnings.push(
                Diagnostic::warning(cause)
                    .help("run `helm upgrade` with this release's chart, and its family in `kinds`"),
            );
        }
    }
    warnings
}
