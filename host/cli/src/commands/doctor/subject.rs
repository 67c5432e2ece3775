//! What the checks look at.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fnsmith_cluster::Resource;
use fnsmith_object::{Cause, Object};
use fnsmith_pipeline::{Pipeline, Rendered};
use fnsmith_plan::DriftMode;
use fnsmith_sdk::Diagnostic;
use rayon::prelude::*;
use serde_json::Value;

use crate::input::{
    census::Census,
    placement::{Placements, StandIn},
    remote::Remote,
    remote_lookups::RemoteLookups,
    site::Site,
};

pub(super) struct Subject<'a> {
    pub(super) site: &'a Site,
    pub(super) remote: &'a Remote,
    pub(super) operator_namespace: &'a str,
    /// Made from the plugin ConfigMaps.
    pub(super) pipeline: &'a Pipeline,
    pub(super) lookups: Arc<RemoteLookups>,
    /// Empty for all.
    pub(super) namespace: &'a str,
    /// A warning for each kind that is missing from `functions`.
    pub(super) unlisted: Vec<Diagnostic>,
    /// A warning for each thing that `rendered` has had to do without.
    pub(super) doubts: Vec<Diagnostic>,
    /// The Function kinds that the cluster serves.
    pub(super) kinds: Vec<Resource>,
    pub(super) functions: Vec<Value>,
    /// For each of `functions`, on the revision that it has. They are empty if the installation is hidden.
    pub(super) rendered: Vec<Rendered>,
    /// False when one Function was named.
    pub(super) is_whole_fleet: bool,
    unrendered: OnceCell<HashMap<String, Vec<Value>>>,
}

impl<'a> Subject<'a> {
    pub(super) fn read(
        site: &'a Site,
        pipeline: &'a Arc<Pipeline>,
        name: Option<&str>,
        namespace: Option<&'a str>,
    ) -> anyhow::Result<Self> {
        let Site { remote, installation, .. } = site;
        let Census { mut functions, warnings: unlisted } = match name {
            Some(name) => Census { functions: Census::named(remote, pipeline, name, namespace)?, ..Census::default() },
            None => Census::take(remote, pipeline, namespace.unwrap_or_default(), None)?,
        };
        let mut kinds = Vec::new();
        for kind in pipeline.function_kinds() {
            kinds.extend(remote.wait(remote.api.resource(&kind.api_version, &kind.kind))?);
        }
        let is_whole_fleet = name.is_none();
        kinds.retain(|kind| {
            is_whole_fleet || functions.iter().any(|function| function.group_kind() == kind.group_kind())
        });

        let placements = Placements::read(site, pipeline, site.lookups(), StandIn::AtRest);
        let children = placements.children_if_needed(functions.iter())?;
        let render = |function: &mut Value| {
            // Without the operator's plugins, a render would be a guess.
            if installation.is_hidden {
                return Rendered::default();
            }
            let ignored = installation.drop_ignored_overrides(function);
            let mut rendered = placements.place(function, children.of(function)).rendered;
            let own = ignored.into_iter().chain(DriftMode::misspelling(function));
            rendered.findings.extend(own.map(|warning| Diagnostic::warning(warning).into()));
            rendered
        };
        let rendered = functions.par_iter_mut().map(render).collect();
        let mut doubts: Vec<_> = installation.doubt().into_iter().chain(placements.warnings.clone()).collect();
        doubts.extend(children.warnings("a Function may be judged on another revision than it has"));
        let denials = placements.lookups.denials().into_iter();
        doubts.extend(denials.map(|why| Diagnostic::warning(why).help("run this as a user who may read that")));
        Ok(Self {
            site,
            remote,
            operator_namespace: &installation.namespace,
            pipeline,
            lookups: placements.lookups.clone(),
            namespace: namespace.unwrap_or_default(),
            unlisted,
            doubts,
            kinds,
            functions,
            rendered,
            is_whole_fleet,
            unrendered: OnceCell::new(),
        })
    }

    /// The live Deployments and StatefulSets of the Functions that render none here. They are by
    /// the uid of their Function.
    pub(super) fn unrendered_workloads(&self) -> anyhow::Result<&HashMap<String, Vec<Value>>> {
        if let Some(listed) = self.unrendered.get() {
            return Ok(listed);
        }
        let refused =
            self.renders().filter(|(function, rendered)| rendered.resources.is_empty() && !function.is_being_deleted());
        let refused: Vec<_> = refused.map(|(function, _)| function).collect();
        let mut all: HashMap<_, _> = refused.iter().map(|function| (function.uid().to_owned(), Vec::new())).collect();
        for namespace in refused.iter().map(|function| function.namespace()).collect::<BTreeSet<_>>() {
            for kind in ["Deployment", "StatefulSet"] {
                for workload in self.remote.list("apps/v1", kind, namespace, None)? {
                    let owner = workload.owners().find(|owner| all.contains_key(owner.uid));
                    if let Some(own) = owner.and_then(|owner| all.get_mut(owner.uid)) {
                        own.push(workload);
                    }
                }
            }
        }
        Ok(self.unrendered.get_or_init(|| all))
    }

    pub(super) fn renders(&self) -> impl Iterator<Item = (&Value, &Rendered)> {
        self.functions.iter().zip(&self.rendered)
    }

    pub(super) fn is_served(&self, function: &Value) -> bool {
        !function.is_being_deleted() && !self.site.installation.leaves_out(function)
    }

    /// With its kind, if a Function may well have the same name.
    pub(super) fn name_of(&self, function: &Value) -> String {
        let is_companion = self.pipeline.catalogue().is_companion(&function.group_kind());
        if is_companion { function.id().to_string() } else { function.id().qualified_name() }
    }

    /// Why the Function's status says that it is stalled, if it does.
    pub(super) fn stall(&self, function: &Value) -> Option<Cause> {
        self.pipeline.family(&function.group_kind()).stall(function)
    }
}
