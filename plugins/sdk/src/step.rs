use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Audit, Diagnostic, Exception, Function, Lookup, Plugin, Reader, Resource, Result, Secret, Workload, plugin::restore,
};

/// What a step tells the host besides its resources.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    /// Warnings and errors.
    pub diagnostics: Vec<Diagnostic>,
    /// Set by [`Step::suspend`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<String>,
    /// Set by [`Step::ask_to_recheck`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub recheck: bool,
    /// Added by [`Step::audit`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audits: Vec<Audit>,
    /// Added by [`Step::render_again_at`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expires: Vec<String>,
}

/// Why and when a step is called.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) is_recheck: bool,
    pub(crate) now: Option<String>,
}

/// One plugin's turn at one Function.
pub struct Step {
    /// The Function.
    pub function: Function,
    /// The resources so far; none, for a render plugin. The host sets namespace and owner.
    pub resources: Vec<Resource>,
    report: Report,
    now: Option<String>,
    reader: Reader,
}

impl Step {
    /// Runs `P`, natively or in the sandbox.
    pub(crate) fn run<P: Plugin>(
        Context { is_recheck, now }: Context,
        prepared: &[u8],
        function: Function,
        resources: Vec<Resource>,
        reader: Reader,
    ) -> (Vec<Resource>, Report) {
        let mut step = Self { function, resources, report: Report::default(), now, reader };
        let work = if is_recheck { P::recheck } else { P::run };
        if let Err(error) = restore::<P>(prepared).and_then(|config| work(&config, &mut step)) {
            // An early return leaves the work half done, whatever severity it was given.
            step.report(Diagnostic { severity: crate::Severity::Error, ..error });
        }
        if cfg!(target_arch = "wasm32") {
            // The instance ends with this call; freeing its memory piece by piece is wasted time.
            std::mem::forget(step.function);
        }
        (step.resources, step.report)
    }

    /// Adds a resource.
    pub fn add(&mut self, resource: Value) {
        self.resources.push(resource.into());
    }

    /// The resources that have a pod template. To use the step inside the loop, see
    /// [`for_each_workload`](Self::for_each_workload).
    pub fn workloads(&mut self) -> impl Iterator<Item = Workload<'_>> {
        self.resources.iter_mut().filter_map(Resource::as_workload)
    }

    /// Calls `work` with each workload and the step, so that it can read the Function, look up, report and add.
    ///
    /// Meanwhile the step's `resources` are all the others. A workload that `work` adds is not visited.
    ///
    /// ```
    /// use fnsmith_sdk::{Result, Step, json};
    ///
    /// fn protect(step: &mut Step) -> Result<()> {
    ///     step.for_each_workload(|mut workload, step| {
    ///         workload.template()["metadata"]["labels"]["function"] = json!(step.function.name());
    ///         step.add(json!({
    ///             "apiVersion": "policy/v1",
    ///             "kind": "PodDisruptionBudget",
    ///             "metadata": {"name": workload.resource().name()},
    ///             "spec": {"maxUnavailable": 1, "selector": workload.resource()["spec"]["selector"]},
    ///         }));
    ///         Ok(())
    ///     })
    /// }
    /// ```
    pub fn for_each_workload(&mut self, mut work: impl FnMut(Workload<'_>, &mut Self) -> Result<()>) -> Result<()> {
        // Marks, and not indexes, since `work` may remove resources.
        for resource in &mut self.resources {
            resource.awaits_visit = true;
        }
        while let Some(index) = self.resources.iter().position(|resource| resource.awaits_visit) {
            let mut resource = self.resources.remove(index);
            resource.awaits_visit = false;
            let result = resource.as_workload().map_or(Ok(()), |workload| work(workload, self));
            self.resources.insert(index.min(self.resources.len()), resource);
            result?;
        }
        Ok(())
    }

    /// Reports a warning, or an error without stopping, so that several can be told at once.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.report.diagnostics.push(diagnostic);
    }

    /// Notes a broken rule for reports and metrics, where the rule only audits or `exception` allows it.
    pub fn audit(&mut self, diagnostic: Diagnostic, exception: Option<Exception>) {
        self.report.audits.push(Audit { diagnostic, exception });
    }

    /// The time of this render, in RFC 3339. Only a policy is told, since what the other steps make must not
    /// change by itself.
    pub fn now(&self) -> Option<&str> {
        self.now.as_deref()
    }

    /// Has the operator render the Function again at `time`, in RFC 3339, since the result changes then.
    pub fn render_again_at(&mut self, time: impl Into<String>) {
        self.report.expires.push(time.into());
    }

    /// Has the operator leave this Function's children as they are, and says why.
    pub fn suspend(&mut self, why: impl Into<String>) {
        self.report.suspend = Some(why.into());
    }

    /// Has the host call [`Plugin::recheck`] if a later step changes the resources.
    pub fn ask_to_recheck(&mut self) {
        self.report.recheck = true;
    }

    /// Names what the plugin works on from now on, such as "the rule `a`". If the host ends the call, as for its time
    /// limit, the error says so.
    pub fn begin(&self, work: &str) {
        #[cfg(target_arch = "wasm32")]
        crate::bindings::fnsmith::plugin::progress::begin(work);
        #[cfg(not(target_arch = "wasm32"))]
        let _ = work;
    }

    /// Reads one object; `namespace` is empty for a cluster-scoped kind. The Function is rendered
    /// again whenever the answer changes.
    ///
    /// # Errors
    /// The plugin has no grant for it, or the operator no permission.
    pub fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Lookup> {
        self.reader.lookup(api_version, kind, namespace, name)
    }

    /// For lookups where the step cannot be borrowed.
    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    /// [Looks up](Self::lookup) a Secret in the Function's namespace.
    pub fn secret(&self, name: &str) -> Result<Lookup<Secret>> {
        Ok(match self.lookup("v1", "Secret", self.function.namespace(), name)? {
            Lookup::Found(object) => Lookup::Found(Secret::from_object(&object)),
            Lookup::Absent => Lookup::Absent,
            Lookup::Unknown => Lookup::Unknown,
        })
    }
}
