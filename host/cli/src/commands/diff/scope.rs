//! Which Functions a diff is about.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, ensure};
use fnsmith_builtins::CATALOGUE;
use fnsmith_object::{GroupKind, Object};
use fnsmith_pipeline::is_plugin;
use fnsmith_sdk::{Diagnostic, FunctionKind};
use serde_json::Value;

use super::{
    proposal::{ProposedObjects, ProposedPlugins},
    subject::Subject,
};
use crate::input::{
    census::{self, Census},
    fleet::Fleet,
    remote::for_each_function,
    remote_lookups::Pins,
    site::Site,
};

/// Finds the Functions, and keeps a warning for whatever it has to leave out.
pub(super) struct Scope<'a> {
    pub(super) site: &'a Site,
    pub(super) plugins: &'a ProposedPlugins,
    pub(super) objects: &'a ProposedObjects,
    /// Of the cluster's Functions, only those count that are in it. Empty for all.
    pub(super) namespace: &'a str,
    pub(super) selector: Option<&'a str>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Scope<'_> {
    /// Those of the files, and all the others.
    pub(super) fn whole_fleet(&mut self, files: &Fleet<'_>) -> anyhow::Result<Vec<Subject>> {
        let mut subjects = self.in_files(files)?;
        let others = self.others(&subjects, &self.kinds(), self.namespace)?;
        subjects.extend(others.into_iter().map(Subject::unedited));
        self.warnings.extend(census::unserved(&self.site.remote, &self.plugins.wanted, self.namespace, self.selector)?);
        Ok(subjects)
    }

    /// Those of the files, and the others that look up an object which the files change.
    pub(super) fn files_and_readers(&mut self, files: &Fleet<'_>) -> anyhow::Result<Vec<Subject>> {
        let mut subjects = self.in_files(files)?;
        let has_objects = files.others.iter().any(|manifest| !is_plugin(&manifest.value()));
        let listed = match has_objects || self.plugins.differ() {
            true => self.others(&subjects, &self.kinds(), self.namespace),
            false => self.companions(&subjects),
        };
        let mut others = listed.unwrap_or_else(|error| {
            let cause = format!(
                "the change may reach Functions that are not in the files, and those cannot be listed: {error:#}"
            );
            self.warnings.push(Diagnostic::warning(cause).help("pass -n to look at one namespace"));
            Vec::new()
        });
        // A part is judged with its maker.
        let makers: HashSet<_> = subjects.iter().map(|subject| subject.function.uid().to_owned()).collect();
        others.retain(|other| other.controller().is_none_or(|maker| !makers.contains(maker.uid)));
        others.retain(|other| !self.site.installation.leaves_out(other));

        let reads_change = |other: &Value| Ok(self.reads_change(other));
        let reads = for_each_function(&self.site.host, &others, reads_change)?;
        let unshown = reads.iter().filter(|reads| !**reads).count();
        subjects.extend(
            others.into_iter().zip(reads).filter(|(_, reads)| *reads).map(|(other, _)| Subject::unedited(other)),
        );
        if unshown > 0 && self.plugins.differ() {
            let cause = format!(
                "the plugins' change may also reach {unshown} Functions that are not in the files, and not shown"
            );
            let help = "leave the Functions' files out, or give all plugins and pass --prune";
            self.warnings.push(Diagnostic::warning(cause).help(help));
        }
        Ok(subjects)
    }

    fn reads_change(&self, function: &Value) -> bool {
        let rendered = self.site.render(&self.plugins.wanted, function, &self.objects.lookups, &Pins::new());
        rendered.lookups.iter().any(|object| self.objects.releases(object))
    }

    fn in_files(&self, files: &Fleet<'_>) -> anyhow::Result<Vec<Subject>> {
        let remote = &self.site.remote;
        let (mut subjects, mut seen) = (Vec::new(), HashMap::new());
        for manifest in files.functions.iter().filter(|manifest| manifest.is_sound()) {
            let mut file = files.function(manifest);
            let id = file.id();
            // Plugins do not see those that steer the operator.
            if let annotations @ Value::Object(_) = manifest.value().annotations() {
                file["metadata"]["annotations"] = annotations.clone();
            }
            if let Some(earlier) = seen.insert(id.key(), file.clone()) {
                ensure!(earlier == file, "{id} is in the files twice, and the two differ; keep one");
                continue;
            }
            let live = remote.wait(remote.api.object(&id)).with_context(|| format!("cannot read {id}"))?;
            subjects.push(Subject::applied(file, live));
        }
        Ok(subjects)
    }

    /// Those that are rendered before or after.
    fn kinds(&self) -> Vec<FunctionKind> {
        let mut kinds = [self.plugins.wanted.function_kinds(), self.plugins.present.function_kinds()].concat();
        let mut seen = HashSet::new();
        kinds.retain(|kind| seen.insert(GroupKind::new(&kind.api_version, &kind.kind)));
        kinds
    }

    /// The further kinds of each edited Function's family, in its namespace. A trigger looks its Function up.
    fn companions(&mut self, subjects: &[Subject]) -> anyhow::Result<Vec<Value>> {
        let edited = subjects.iter().filter(|subject| subject.is_edited()).map(|subject| &subject.function);
        let places: BTreeSet<_> = edited.map(|function| (function.api_version(), function.namespace())).collect();
        let mut found = Vec::new();
        for (api_version, namespace) in places {
            let mut kinds = self.kinds();
            kinds.retain(|kind| {
                kind.api_version == api_version && CATALOGUE.is_companion(&GroupKind::new(api_version, &kind.kind))
            });
            found.extend(self.others(subjects, &kinds, namespace)?);
        }
        Ok(found)
    }

    /// The cluster's Functions that are not among `known`.
    fn others(&mut self, known: &[Subject], kinds: &[FunctionKind], namespace: &str) -> anyhow::Result<Vec<Value>> {
        let Census { mut functions, warnings } = Census::of_kinds(&self.site.remote, kinds, namespace, self.selector)?;
        self.warnings.extend(warnings);
        let known: HashSet<_> = known.iter().map(|subject| subject.function.id().key()).collect();
        functions.retain(|function| !known.contains(&function.id().key()));
        Ok(functions)
    }
}
