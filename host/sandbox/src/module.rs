use std::{sync::Arc, time::Instant};

use fnsmith_object::clipped;
use wasmtime::{
    Store, StoreContextMut, Trap, UpdateDeadline,
    component::{Component, HasSelf, Linker},
};

use crate::{
    Error, Limits, Lookups,
    bindings::{Document, Outcome, Plugin, PluginPre},
    cpu_time, last_words,
    state::State,
    wasi,
};

const DESCRIBE_CONFIG: &str = "describe-config";
const PROGRESS: &str = "fnsmith:plugin/progress@1.0.0";
/// In bytes: how much is kept of what a plugin says that it works on.
const MAX_WORK: usize = 300;

/// A compiled plugin.
pub struct Module {
    pre: PluginPre<State>,
    limits: Arc<Limits>,
    digest: String,
}

/// The end of a call, and what the plugin printed on the way. The text is the plugin's, unescaped.
pub struct Called<T> {
    pub result: Result<T, Error>,
    pub log: String,
    /// It has taken more than half of its time limit.
    pub is_slow: bool,
    /// What it has last said that it works on.
    pub work: Option<String>,
}

pub(crate) fn link(component: &Component) -> wasmtime::Result<PluginPre<State>> {
    let mut linker = Linker::new(component.engine());
    Plugin::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    linker.instance(PROGRESS)?.func_wrap("begin", |mut store: StoreContextMut<'_, State>, (work,): (String,)| {
        store.data_mut().work = Some(clipped(&work, MAX_WORK));
        Ok(())
    })?;
    wasi::link(&mut linker, component)?;
    PluginPre::new(linker.instantiate_pre(component)?)
}

impl Module {
    pub(crate) fn link(component: &Component, limits: Arc<Limits>, digest: &str) -> Result<Self, Error> {
        let pre = link(component).map_err(|error| Error::WrongWorld(format!("{error:#}")))?;
        Ok(Self { pre, limits, digest: digest.into() })
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The names of its imports, and of its exports.
    pub fn interface(&self) -> [Vec<String>; 2] {
        let (engine, component) = (self.pre.engine(), self.pre.instance_pre().component().component_type());
        let imports = component.imports(engine).map(|(name, _)| name.into()).collect();
        [imports, component.exports(engine).map(|(name, _)| name.into()).collect()]
    }

    pub fn describe(&self) -> Called<String> {
        self.call(None, |plugin, store| plugin.call_describe(store))
    }

    pub fn prepare(&self, config: &str) -> Called<Result<Vec<u8>, String>> {
        self.call(None, |plugin, store| plugin.call_prepare(store, config))
    }

    /// `None` if the module does not have this optional export.
    pub fn describe_config(&self, config: &str) -> Option<Called<String>> {
        let export = self.pre.instance_pre().component().get_export_index(None, DESCRIBE_CONFIG)?;
        Some(self.limited(None, |store| {
            let instance = self.pre.instance_pre().instantiate(&mut *store)?;
            let function = instance.get_typed_func::<(&str,), (String,)>(&mut *store, export)?;
            Ok(function.call(store, (config,))?.0)
        }))
    }

    pub fn run(
        &self,
        prepared: &[u8],
        function: &str,
        resources: &[Document],
        context: &str,
        lookups: Lookups,
    ) -> Called<Outcome> {
        self.call(Some(lookups), |plugin, store| plugin.call_run(store, prepared, function, resources, context))
    }

    pub fn status(&self, prepared: &[u8], observed: &str) -> Called<Result<String, String>> {
        self.call(None, |plugin, store| plugin.call_status(store, prepared, observed))
    }

    fn call<T>(
        &self,
        lookups: Option<Lookups>,
        export: impl FnOnce(&Plugin, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Called<T> {
        self.limited(lookups, |store| export(&self.pre.instantiate(&mut *store)?, store))
    }

    fn limited<T>(
        &self,
        lookups: Option<Lookups>,
        work: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
    ) -> Called<T> {
        let mut store = Store::new(self.pre.engine(), State::new(self.limits.clone(), lookups));
        store.limiter(|state| state);
        store.set_hostcall_fuel(self.limits.output.0);
        let began = Instant::now();
        let (limit, started) = (self.limits.time, cpu_time::of_thread_at_most(began));
        let spent = move || cpu_time::of_thread().saturating_sub(started);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            if spent() > limit { Err(Error::Time(limit).into()) } else { Ok(UpdateDeadline::Continue(1)) }
        });
        let result = work(&mut store);
        let log = String::from_utf8_lossy(&store.data().log).into_owned();
        let result = result.map_err(|error| self.explain(&error, &log, store.data().sought_files));
        // The wall clock is the cheaper one to read, and is never behind.
        let is_slow = began.elapsed() > limit / 2 && spent() > limit / 2;
        Called { result, log, is_slow, work: store.data_mut().work.take() }
    }

    fn explain(&self, error: &wasmtime::Error, log: &str, sought_files: bool) -> Error {
        // Go ends in a trap or an exit once it has printed why. It looks for files whenever it starts.
        match (error.downcast_ref::<Error>(), last_words::of_go(log)) {
            (None | Some(Error::Forbidden(_)), Some(words)) => return Error::Crashed(words),
            (Some(ours), _) => return ours.clone(),
            (None, None) => {}
        }
        let text = format!("{error:#}");
        let cause = match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => return Error::Stack(self.limits.stack),
            Some(Trap::MemoryOutOfBounds) => "it left its memory, as when it runs past its own stack limit".into(),
            Some(Trap::UnreachableCodeReached) if !log.trim().is_empty() => last_words::of_trap(log),
            // wasmtime has no public type for these two.
            None if text.contains("fuel allocated for hostcalls") => return Error::Output(self.limits.output),
            None if text.contains("maximum concurrent") => return Error::Host(text),
            _ => text,
        };
        Error::Crashed(if sought_files { format!("{cause} (the sandbox has no files)") } else { cause })
    }
}
