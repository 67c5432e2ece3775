//! A set of plugins, and which of them are for a given Function.

use std::{
    cell::{LazyCell, OnceCell, RefCell},
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use fnsmith_object::{GroupKind, Object, Reason};
use fnsmith_sdk::{Diagnostic, FunctionKind, Observed, Predecessor, Role, Severity};
use serde_json::Value;

use crate::{
    allowed::AllowedKinds,
    calls::Calls,
    catalogue::{Catalogue, DefaultStep},
    entry::Entry,
    family::Family,
    fault::{Doubt, Fault},
    finding::{Finding, because},
    host::Host,
    lookup::Resolver,
    namespace::Namespace,
    parts::Descent,
    plugin_set::PluginSet,
    prerequisites, program,
    render::{self, Job, Surroundings},
    rendered::Rendered,
    review,
    step::{Loaded, Step, in_config, read_refusal},
};

/// Modules that are compiled at the same time.
static LOADS_AT_ONCE: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).clamp(2, 4));

struct LazyStep {
    entry: Entry,
    loaded: OnceLock<Result<Loaded, Fault>>,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct ToldToStatus<'a> {
    #[serde(flatten)]
    observed: &'a Observed,
    #[serde(skip_serializing_if = "Option::is_none")]
    usual_status: Option<Value>,
}

/// A set of plugins, each loaded on first use.
pub struct Pipeline {
    host: Arc<Host>,
    steps: Vec<LazyStep>,
    kinds: OnceLock<Vec<GroupKind>>,
}

impl Pipeline {
    pub fn new(host: Arc<Host>, set: PluginSet) -> Self {
        let steps = set.0.into_iter().map(|entry| LazyStep { entry, loaded: OnceLock::new() }).collect();
        Self { host, steps, kinds: OnceLock::new() }
    }

    pub fn catalogue(&self) -> &'static Catalogue {
        self.host.catalogue
    }

    /// Whether it is a default step that another takes the place of, for every Function.
    pub fn is_replaced(&self, entry: &Entry) -> bool {
        let mut replacements = self.entries().filter(|other| other.settings.replaces.as_ref() == Some(&entry.name));
        entry.is_default && replacements.any(|other| other.settings.matching.to_string().is_empty())
    }

    fn load<'a>(&self, step: &'a LazyStep) -> Result<&'a Loaded, &'a Fault> {
        step.loaded.get_or_init(|| Loaded::new(&self.host.sandbox, &step.entry)).as_ref()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.steps.iter().map(|step| &step.entry)
    }

    /// Loads the steps that `wanted` picks, several at once, and gives them in order.
    pub fn load_steps(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<(&Entry, Result<&Loaded, &Fault>)> {
        let steps: Vec<_> = self.steps.iter().filter(|step| wanted(&step.entry)).collect();
        let unloaded: Vec<_> = steps.iter().filter(|step| step.loaded.get().is_none()).collect();
        let next = AtomicUsize::new(0);
        let load_the_rest = || {
            while let Some(step) = unloaded.get(next.fetch_add(1, Ordering::Relaxed)) {
                let _ = self.load(step);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..unloaded.len().min(*LOADS_AT_ONCE) {
                let thread = std::thread::Builder::new().stack_size(self.host.sandbox.limits().thread_stack());
                // If it does not start, this thread does its share.
                let _ = thread.spawn_scoped(scope, load_the_rest);
            }
            load_the_rest();
        });
        steps.into_iter().map(|step| (&step.entry, self.load(step))).collect()
    }

    /// Loads the user's plugins, and gives the faults of those that do not load.
    pub fn faults(&self) -> Vec<Fault> {
        self.load_steps(|entry| !entry.is_default).into_iter().filter_map(|(_, loaded)| loaded.err().cloned()).collect()
    }

    /// Loads the user's plugins, and gives the warnings about those that do load.
    pub fn doubts(&self) -> Vec<Doubt> {
        let kinds = LazyCell::new(|| self.function_kinds());
        let mut doubts = Vec::new();
        for (entry, loaded) in self.load_steps(|entry| !entry.is_default) {
            let Ok(loaded) = loaded else { continue };
            // Not an error, since saved revisions with such a selector must load.
            let selector = entry.settings.matching.selector.as_ref();
            if let Some(mut warning) = selector.and_then(|selector| selector.check("match.selector").err()) {
                warning.severity = Severity::Warning;
                doubts.push(Doubt(entry.fault(warning)));
            }
            let misspelt = entry.settings.matching.misspelt_kinds(&Vec::from_iter(kinds.iter().map(group_kind)));
            doubts.extend(misspelt.into_iter().map(|warning| Doubt(entry.fault(warning))));
            let is_served = |kind: &&FunctionKind| loaded.serves(&kind.api_version, &kind.kind);
            let mut served: Vec<_> = kinds.iter().filter(is_served).map(group_kind).collect();
            served.retain(|kind| entry.settings.matching.admits_kind(kind));
            let warnings = review::warnings(Step { entry, loaded }, &served, self.host.catalogue);
            let doubt = |warning| Doubt(program::fault(in_config(warning), entry, &loaded.description));
            doubts.extend(warnings.into_iter().chain(program::folding(entry, &loaded.description)).map(doubt));
        }
        doubts
    }

    /// The render plugins among the steps that `wanted` picks. Those that do not load are left out.
    fn renderers(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Step<'_>> {
        let loaded = self.load_steps(wanted).into_iter();
        let steps = loaded.filter_map(|(entry, loaded)| Some(Step { entry, loaded: loaded.ok()? }));
        steps.filter(|step| step.role() == Role::Render).collect()
    }

    /// The kinds that have a renderer, each at the version that it lists first. Loads the user's plugins.
    pub fn function_kinds(&self) -> Vec<FunctionKind> {
        let default_steps = self.host.catalogue.default_steps;
        let defaults = default_steps.iter().flat_map(DefaultStep::function_kinds);
        // A default step's module also lists the kinds that it only refuses, whichever plugin runs it.
        let has_default_module = |entry: &Entry| default_steps.iter().any(|step| entry.runs_builtin(step.name));
        let renderers = self.renderers(|entry| !entry.is_default && !has_default_module(entry));
        let own = renderers.iter().flat_map(|step| step.loaded.description.kinds.iter().cloned());
        let mut kinds: Vec<FunctionKind> = Vec::new();
        for kind in defaults.chain(own) {
            if kinds.iter().all(|known| group_kind(known) != group_kind(&kind)) {
                kinds.push(kind);
            }
        }
        kinds
    }

    /// Whether it is one of the [`function_kinds`](Self::function_kinds), at whatever version.
    pub fn renders(&self, kind: &GroupKind) -> bool {
        self.kinds.get_or_init(|| self.function_kinds().iter().map(group_kind).collect()).contains(kind)
    }

    /// Whether an object of this kind is meant as a Function. Loads only the steps that might render it.
    pub fn is_function_kind(&self, api_version: &str, kind: &str) -> bool {
        let group_kind = GroupKind::new(api_version, kind);
        let renderers = self.renderers(|entry| entry.settings.matching.admits_kind(&group_kind));
        // With a misspelt group or version, a Function is then refused by name and not passed over in silence.
        let catalogue = self.host.catalogue;
        let mut usual_kinds = catalogue.default_steps.iter().filter_map(|step| step.kinds.first());
        usual_kinds.any(|usual| usual.name == kind)
            || catalogue.is_companion(&group_kind)
            || renderers.iter().any(|step| step.loaded.serves(api_version, kind))
    }

    /// What the render plugins of `kind` say about it. The user's come before the default one.
    pub fn family(&self, kind: &GroupKind) -> Family<'_> {
        let mut renderers = self.renderers(|entry| entry.settings.matching.admits_kind(kind));
        renderers.retain(|step| step.loaded.description.kinds.iter().any(|served| group_kind(served) == *kind));
        renderers.sort_by_key(|step| step.entry.is_default);
        Family(renderers.iter().map(|step| &step.loaded.description).collect())
    }

    /// Where a Function that names no namespace goes, outside a cluster. A kind whose renderers do not
    /// say follows the default steps' kind of the same API group.
    pub fn default_namespace(&self, kind: &GroupKind) -> &str {
        let defaults = self.host.catalogue.default_steps.iter().filter_map(|step| step.group_kinds().next());
        let mut kinds = [kind.clone()].into_iter().chain(defaults.filter(|other| other.group == kind.group));
        kinds.find_map(|kind| self.family(&kind).default_namespace()).unwrap_or("default")
    }

    /// The other controllers that the render plugins know of. Loads every step.
    pub fn predecessors(&self) -> Vec<&Predecessor> {
        self.renderers(|_| true).iter().flat_map(|step| &step.loaded.description.predecessors).collect()
    }

    /// Renders a Function that has a namespace and went through [`for_plugins`](crate::for_plugins), and its parts.
    pub fn render(&self, function: &Value, resolver: &Arc<dyn Resolver>) -> Rendered {
        self.render_allowing(&self.host.allowed, function, resolver)
    }

    /// The same, with other kinds than the host's.
    pub fn render_allowing(&self, allowed: &AllowedKinds, function: &Value, resolver: &Arc<dyn Resolver>) -> Rendered {
        self.render_all(Some(allowed), &[function], resolver).remove(0)
    }

    /// The same for each of `functions`, which is faster than one by one.
    pub fn render_all(
        &self,
        allowed: Option<&AllowedKinds>,
        functions: &[&Value],
        resolver: &Arc<dyn Resolver>,
    ) -> Vec<Rendered> {
        let allowed = allowed.unwrap_or(&self.host.allowed);
        self.descend(Surroundings { host: &self.host, allowed, resolver, calls: None }, functions)
    }

    /// As [`render`](Self::render), but it makes no call that is among `calls`, and adds those that it makes.
    pub fn render_recalling(&self, function: &Value, resolver: &Arc<dyn Resolver>, calls: &RefCell<Calls>) -> Rendered {
        let surroundings = Surroundings { host: &self.host, allowed: &self.host.allowed, resolver, calls: Some(calls) };
        self.descend(surroundings, &[function]).remove(0)
    }

    fn descend(&self, surroundings: Surroundings<'_>, functions: &[&Value]) -> Vec<Rendered> {
        let descent = Descent {
            render: &|part| self.render_level(surroundings, &[part]).remove(0),
            is_function: &|child| self.renders(&child.group_kind()),
        };
        let first_level = functions.iter().zip(self.render_level(surroundings, functions));
        first_level.map(|(function, rendered)| descent.run(function, rendered)).collect()
    }

    /// Without their parts.
    fn render_level(&self, surroundings: Surroundings<'_>, functions: &[&Value]) -> Vec<Rendered> {
        let mut all = self.run_steps(surroundings, functions);
        for (function, rendered) in functions.iter().zip(&mut all) {
            prerequisites::add(rendered, surroundings.resolver, |resolver| {
                self.run_steps(Surroundings { resolver, ..surroundings }, &[function]).remove(0)
            });
        }
        all
    }

    fn run_steps(&self, surroundings: Surroundings<'_>, functions: &[&Value]) -> Vec<Rendered> {
        let jobs = functions.iter().map(|function| {
            let (mut steps, start) = self.choose(function, &**surroundings.resolver, |_| true);
            steps.retain(|step| !step.loaded.description.has_nothing_to_do(function));
            Job { function, steps, start }
        });
        render::run(surroundings, jobs)
    }

    /// The steps for a Function whose role is `wanted`, the renderer first, and what was asked and found on the way.
    fn choose(&self, function: &Value, resolver: &dyn Resolver, wanted: fn(Role) -> bool) -> (Vec<Step<'_>>, Rendered) {
        let kind = function.group_kind();
        let labels = LazyCell::new(|| self.family(&kind).labels(function));
        let namespace = OnceCell::new();
        let is_in_namespace = |entry: &Entry| {
            entry.settings.matching.namespace_selector.as_ref().is_none_or(|selector| {
                let namespace = namespace.get_or_init(|| Namespace::read(function.namespace(), resolver));
                namespace.labels.as_ref().is_some_and(|labels| selector.matches(labels))
            })
        };
        let mut chosen = Vec::new();
        let mut errors = Vec::new();
        for step in &self.steps {
            if !step.entry.settings.matching.admits(&kind, function.namespace(), || &*labels) {
                continue;
            }
            let loaded = self.load(step);
            let is_for_others = |loaded: &Loaded| {
                !loaded.serves(function.api_version(), function.kind()) || !wanted(loaded.description.role)
            };
            if loaded.is_ok_and(is_for_others) || !is_in_namespace(&step.entry) {
                continue;
            }
            match loaded {
                Ok(loaded) => chosen.push(Step { entry: &step.entry, loaded }),
                Err(fault) => errors.push(Diagnostic::error(fault.to_string())),
            }
        }
        errors.extend(drop_replaced(&mut chosen));
        // A user's renderer may be older than the built-in's support for such a kind, or serve one that it refuses.
        let has_own_renderer = chosen.iter().any(|step| step.role() == Role::Render && !step.entry.is_stock());
        if has_own_renderer && self.host.catalogue.is_companion(&kind) {
            chosen.retain(|step| step.role() != Role::Render || !step.entry.is_stock());
        }
        chosen.sort_by_key(Step::role);
        // Only a saved revision can lack the default step of such a kind.
        let is_too_old = || {
            let is_its_step = |entry: &Entry| entry.is_default && entry.settings.matching.admits_kind(&kind);
            self.host.catalogue.is_companion(&kind) && !self.entries().any(is_its_step)
        };
        errors.extend(check_one_renderer(&chosen, function).err().map(|error| {
            match is_too_old() {
                true => Diagnostic::error(
                    "its revision of the plugins is from before this kind was served, so it waits for the new one",
                )
                .help("see `fnsmith rollout status`"),
                false => error,
            }
        }));

        let mut start = Rendered::default();
        if let Some(Namespace { id, finding, .. }) = namespace.into_inner() {
            start.lookups.push(id);
            start.findings.extend(finding.map(Finding::from));
        }
        start.findings.extend(errors.into_iter().map(|error| because(Reason::PluginInvalid, error).into()));
        (chosen, start)
    }

    fn renderer(&self, function: &Value, resolver: &dyn Resolver) -> Option<Step<'_>> {
        let (steps, _) = self.choose(function, resolver, |role| role == Role::Render);
        steps.first().copied()
    }

    /// Finalizers that the Function's renderer wants removed.
    pub fn stale_finalizers(&self, function: &Value, resolver: &dyn Resolver) -> &[String] {
        self.renderer(function, resolver).map_or(&[], |step| &step.loaded.description.stale_finalizers)
    }

    /// The Function's status, or null for none.
    pub fn status(&self, observed: &Observed, resolver: &dyn Resolver) -> Result<Value, Box<Finding>> {
        let Some(step) = self.renderer(&observed.function, resolver) else { return Ok(Value::Null) };
        self.call_status(step, observed)
            .map_err(|diagnostic| Finding { plugin: Some(step.entry.name.clone()), diagnostic }.into())
    }

    fn call_status(&self, Step { entry, loaded }: Step<'_>, observed: &Observed) -> Result<Value, Diagnostic> {
        let usual_status = loaded.description.usual_status.then(|| observed.usual_status());
        let observed = serde_json::to_string(&ToldToStatus { observed, usual_status })
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        let called = self.host.timed(&entry.name, || loaded.module.status(&loaded.prepared, &observed));
        let answer = called.result.map_err(|error| Diagnostic::error(format!("the plugin {error}")))?;
        let json = answer.map_err(|refusal| {
            let mut refusal = read_refusal(&refusal);
            program::name_place(&mut refusal, entry, &loaded.description);
            refusal
        })?;
        match serde_json::from_str(&json) {
            Ok(status @ (Value::Null | Value::Object(_))) => Ok(status),
            _ => Err(Diagnostic::error("the plugin's status is no JSON object")),
        }
    }
}

fn group_kind(kind: &FunctionKind) -> GroupKind {
    GroupKind::new(&kind.api_version, &kind.kind)
}

/// Removes the default steps that another step replaces, and gives an error for each that two replace.
fn drop_replaced(steps: &mut Vec<Step<'_>>) -> Vec<Diagnostic> {
    let entries: Vec<&Entry> = steps.iter().map(|step| step.entry).collect();
    let replacement_of = |name: &String| entries.iter().find(|entry| entry.settings.replaces.as_ref() == Some(name));
    steps.retain(|step| !step.entry.is_default || replacement_of(&step.entry.name).is_none());

    let conflict = |entry: &&Entry| {
        let replaced = entry.settings.replaces.as_ref()?;
        let first = replacement_of(replaced).filter(|first| first.name != entry.name)?;
        let message = format!("the plugins `{}` and `{}` both replace `{replaced}`", first.name, entry.name);
        Some(Diagnostic::error(message).help("narrow the `match` of one"))
    };
    entries.iter().filter_map(conflict).collect()
}

fn check_one_renderer(steps: &[Step<'_>], function: &Value) -> Result<(), Diagnostic> {
    let mut renderers = steps.iter().filter(|step| step.role() == Role::Render).map(|step| &step.entry.name);
    match (renderers.next(), renderers.next()) {
        (Some(_), None) => Ok(()),
        (Some(first), Some(second)) => {
            let message = format!("the plugins `{first}` and `{second}` both render this Function");
            Err(Diagnostic::error(message).help("to take a default step's place, set `replaces`"))
        }
        (None, _) => {
            let message = format!("no plugin renders this `{}` `{}`", function.api_version(), function.kind());
            Err(Diagnostic::error(message).help("add a render plugin, or widen its `match`"))
        }
    }
}
