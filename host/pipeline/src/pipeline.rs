use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use fnsmith_builtins::{DEFAULT_STEPS, FUNCTION_KIND};
use fnsmith_sandbox::{Called, Sandbox};
use fnsmith_sdk::{Diagnostic, FunctionKind, Observed, Role};
use serde_json::Value;

use crate::{
    AllowedKinds, Entry, Fault, Finding, Loaded, PluginSet,
    identity::{GroupKind, text},
    step::read_refusal,
};

/// Told of every call: the plugin, how long it took, and whether it failed.
pub type CallObserver = Box<dyn Fn(&str, Duration, bool) + Send + Sync>;

/// What all pipelines of one process share.
pub struct Host {
    pub sandbox: Sandbox,
    pub allowed: AllowedKinds,
    pub observer: Option<CallObserver>,
}

pub(crate) struct Step {
    pub(crate) entry: Entry,
    loaded: OnceLock<Result<Loaded, Fault>>,
}

/// A set of plugins, each loaded on first use.
pub struct Pipeline {
    pub(crate) host: Arc<Host>,
    steps: Vec<Step>,
}

pub(crate) type Chosen<'a> = (&'a Entry, &'a Loaded);

impl Pipeline {
    pub fn new(host: Arc<Host>, set: PluginSet) -> Self {
        Self { host, steps: set.0.into_iter().map(|entry| Step { entry, loaded: OnceLock::new() }).collect() }
    }

    fn load<'a>(&self, step: &'a Step) -> Result<&'a Loaded, &'a Fault> {
        step.loaded.get_or_init(|| Loaded::new(&self.host.sandbox, &step.entry)).as_ref()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.steps.iter().map(|step| &step.entry)
    }

    /// Loads the steps that `wanted` picks, several at once, and gives them in order.
    pub fn load_steps(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<(&Entry, Result<&Loaded, &Fault>)> {
        const AT_ONCE: usize = 4;
        let steps: Vec<_> = self.steps.iter().filter(|step| wanted(&step.entry)).collect();
        let unloaded: Vec<_> = steps.iter().filter(|step| step.loaded.get().is_none()).collect();
        let next = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..AT_ONCE.min(unloaded.len()) {
                let thread = std::thread::Builder::new().stack_size(self.host.sandbox.limits().thread_stack());
                // Whatever a thread that did not start leaves undone is loaded below.
                let _ = thread.spawn_scoped(scope, || {
                    while let Some(step) = unloaded.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let _ = self.load(step);
                    }
                });
            }
        });
        steps.into_iter().map(|step| (&step.entry, self.load(step))).collect()
    }

    /// Loads the user's plugins, and says which of them cannot be.
    pub fn faults(&self) -> Vec<Fault> {
        self.load_steps(|entry| !entry.is_default).into_iter().filter_map(|(_, loaded)| loaded.err().cloned()).collect()
    }

    /// The renderers' kinds, of each the version that it lists first. Loads the user's plugins.
    pub fn function_kinds(&self) -> Vec<FunctionKind> {
        let mut kinds: Vec<FunctionKind> = Vec::new();
        let defaults: Vec<_> =
            DEFAULT_STEPS.iter().map(|step| FunctionKind::new(step.api_version, FUNCTION_KIND)).collect();
        let loaded = self.load_steps(|entry| !entry.is_default).into_iter().filter_map(|(_, loaded)| loaded.ok());
        let renderers = loaded.filter(|loaded| loaded.description.role == Role::Render);
        for kind in defaults.iter().chain(renderers.flat_map(|loaded| &loaded.description.kinds)) {
            let same = |other: &FunctionKind| {
                GroupKind::new(&other.api_version, &other.kind) == GroupKind::new(&kind.api_version, &kind.kind)
            };
            if !kinds.iter().any(same) {
                kinds.push(kind.clone());
            }
        }
        kinds
    }

    /// Whether some plugin renders this kind. Loads only the steps that might.
    pub fn renders(&self, api_version: &str, kind: &str) -> bool {
        let group_kind = GroupKind::new(api_version, kind);
        let steps = self.load_steps(|entry| entry.settings.matching.admits_kind(&group_kind));
        steps.iter().any(|(entry, loaded)| match loaded {
            Ok(loaded) => loaded.description.role == Role::Render && loaded.serves(api_version, kind),
            // Rendering will then say what is wrong with it.
            Err(_) => entry.is_default,
        })
    }

    /// The steps for a Function, the renderer first, and the faults of those that should be among them.
    pub(crate) fn choose(&self, function: &Value) -> (Vec<Chosen<'_>>, Vec<Finding>) {
        let (api_version, kind) = (text(&function["apiVersion"]), text(&function["kind"]));
        let group_kind = GroupKind::new(api_version, kind);
        let (mut chosen, mut findings) = (Vec::new(), Vec::new());
        for step in self.steps.iter().filter(|step| step.entry.settings.matching.admits(&group_kind, function)) {
            match self.load(step) {
                Ok(loaded) if loaded.serves(api_version, kind) => chosen.push((&step.entry, loaded)),
                Ok(_) => {}
                Err(fault) => findings.push(Diagnostic::error(fault.to_string()).reason("PluginInvalid").into()),
            }
        }
        let replaced: Vec<_> =
            chosen.iter().filter_map(|(entry, _)| Some((entry.settings.replaces.as_ref()?, &entry.name))).collect();
        chosen.retain(|(entry, _)| !(entry.is_default && replaced.iter().any(|(name, _)| **name == entry.name)));
        chosen.sort_by_key(|(_, loaded)| loaded.description.role);
        let mut conflict = |message: String, help: &str| {
            findings.push(Diagnostic::error(message).help(help).reason("PluginInvalid").into())
        };
        for (index, (name, plugin)) in replaced.iter().enumerate() {
            if let Some((_, other)) = replaced[..index].iter().find(|(other, _)| other == name) {
                conflict(
                    format!("the plugins `{other}` and `{plugin}` both replace `{name}`"),
                    "narrow the `match` of one",
                );
            }
        }
        match chosen.iter().take_while(|(_, loaded)| loaded.description.role == Role::Render).collect::<Vec<_>>()[..] {
            [_] => {}
            [] => conflict(
                format!("no plugin renders this `{api_version}` `{kind}`"),
                "add a render plugin, or widen its `match`",
            ),
            [(first, _), (second, _), ..] => conflict(
                format!("the plugins `{}` and `{}` both render this Function", first.name, second.name),
                "to take a default step's place, set `replaces`",
            ),
        }
        (chosen, findings)
    }

    fn renderer(&self, function: &Value) -> Option<Chosen<'_>> {
        self.choose(function).0.first().copied().filter(|(_, loaded)| loaded.description.role == Role::Render)
    }

    /// Finalizers that the Function's renderer wants removed.
    pub fn stale_finalizers(&self, function: &Value) -> &[String] {
        self.renderer(function).map_or(&[], |(_, loaded)| &loaded.description.stale_finalizers)
    }

    /// The Function's status, or null for none.
    pub fn status(&self, observed: &Observed) -> Result<Value, Finding> {
        let Some((entry, loaded)) = self.renderer(&observed.function) else { return Ok(Value::Null) };
        let status = || {
            let observed = serde_json::to_string(observed).map_err(|error| Diagnostic::error(error.to_string()))?;
            let called = self.timed(entry, || loaded.module.status(&loaded.prepared, &observed));
            let status = called.result.map_err(|error| Diagnostic::error(format!("the plugin {error}")))?;
            match serde_json::from_str(&status.map_err(|refusal| read_refusal(&refusal))?) {
                Ok(status @ (Value::Null | Value::Object(_))) => Ok(status),
                _ => Err(Diagnostic::error("the plugin's status is no JSON object")),
            }
        };
        status().map_err(|diagnostic| Finding { plugin: Some(entry.name.clone()), diagnostic })
    }

    pub(crate) fn timed<T>(&self, entry: &Entry, call: impl FnOnce() -> Called<T>) -> Called<T> {
        let Some(observer) = &self.host.observer else { return call() };
        let start = Instant::now();
        let called = call();
        observer(&entry.name, start.elapsed(), called.result.is_err());
        called
    }
}
