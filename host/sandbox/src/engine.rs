//! Loads modules: from memory, from the cache folder, from the binary, or by compiling them.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    thread,
};

use fnsmith_object::sha256;
use parking_lot::Mutex;
use wasmtime::{Engine, component::Component};

use crate::{
    Error, Limits, Module, Precompiled,
    cache::Cache,
    compile::{self, Compiled},
    config::{AddressSpace, TICK, config, pool},
};

/// Failures are remembered so that a reload does not compile them again; this bounds their number.
const MAX_REMEMBERED: usize = 256;

type Known = Arc<Mutex<Result<Weak<Module>, Error>>>;

/// Compiles modules, each digest once.
pub struct Sandbox {
    engine: Engine,
    space: AddressSpace,
    limits: Arc<Limits>,
    cache: Option<Cache>,
    precompiled: &'static [Precompiled],
    modules: Mutex<HashMap<String, Known>>,
}

impl Sandbox {
    /// The running program must answer [`COMPILE_COMMAND`](crate::COMPILE_COMMAND).
    /// Compiled code is kept in `cache_dir`, if that can be made private to this user.
    pub fn new(
        limits: Limits,
        cache_dir: Option<&std::path::Path>,
        precompiled: &'static [Precompiled],
    ) -> Result<Self, Error> {
        let start = |space| {
            let mut config = config(space);
            config.max_wasm_stack(limits.stack.0).async_stack_size(limits.thread_stack());
            if space == AddressSpace::Ample {
                config.allocation_strategy(pool(&limits));
            }
            Engine::new(&config).map(|engine| (engine, space))
        };
        let (engine, space) = start(AddressSpace::Ample)
            .or_else(|error| {
                tracing::debug!(%error, "no address space for the instance pool; calls will be slower");
                start(AddressSpace::Short)
            })
            .map_err(|error| Error::Host(format!("{error:#}")))?;
        let ticking = engine.weak();
        thread::Builder::new()
            .name("plugin-clock".into())
            .spawn(move || {
                while ticking.upgrade().inspect(Engine::increment_epoch).is_some() {
                    thread::sleep(TICK);
                }
            })
            .map_err(|error| Error::Host(error.to_string()))?;
        let cache = cache_dir.and_then(|dir| Cache::open(dir, &engine));
        Ok(Self { engine, space, limits: Arc::new(limits), cache, precompiled, modules: Mutex::default() })
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Blocks while the module compiles. It is freed with its last user.
    pub fn load(&self, wasm: &[u8]) -> Result<Arc<Module>, Error> {
        match wasm {
            _ if wasm.len() > self.limits.module.0 => return Err(Error::ModuleSize(self.limits.module)),
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {}
            [0, b'a', b's', b'm', ..] => return Err(Error::NotComponent),
            _ => return Err(Error::NotWasm),
        }
        let shipped = self.precompiled.iter().find(|shipped| std::ptr::eq(shipped.wasm, wasm));
        let digest = shipped.map_or_else(|| sha256(wasm), |shipped| shipped.digest.into());
        let known = self.known(&digest);
        let mut known = known.lock();
        if let Some(module) = known.clone()?.upgrade() {
            return Ok(module);
        }
        let loaded = self.compile(wasm, &digest).map(Arc::new);
        if !loaded.as_ref().is_err_and(|error| error.is_transient() || matches!(error, Error::CompileTime(_))) {
            *known = loaded.as_ref().map(Arc::downgrade).map_err(Error::clone);
        }
        loaded
    }

    fn known(&self, digest: &str) -> Known {
        let mut modules = self.modules.lock();
        if modules.len() > MAX_REMEMBERED {
            let in_use = |known: &Known| known.lock().as_ref().is_ok_and(|module| module.strong_count() > 0);
            modules.retain(|_, known| Arc::strong_count(known) > 1 || in_use(known));
        }
        modules.entry(digest.into()).or_insert_with(|| Arc::new(Mutex::new(Ok(Weak::new())))).clone()
    }

    fn compile(&self, wasm: &[u8], digest: &str) -> Result<Module, Error> {
        let component = match self.cached(digest).or_else(|| self.shipped(digest)) {
            Some(component) => component,
            None => {
                tracing::debug!(digest, "compiling a module");
                let compiled = compile::in_child(wasm, self.space, self.limits.compile_time)?;
                self.cache.iter().for_each(|cache| cache.put(digest, compiled.bytes()));
                self.cached(digest).map_or_else(|| compiled.load(&self.engine), Ok)?
            }
        };
        Module::link(&component, self.limits.clone(), digest)
    }

    /// Code that is mapped from a file takes memory only where it runs.
    fn cached(&self, digest: &str) -> Option<Component> {
        self.cache.as_ref()?.get(&self.engine, digest)
    }

    fn shipped(&self, digest: &str) -> Option<Component> {
        let shipped = self.precompiled.iter().find(|shipped| shipped.digest == digest);
        // It does not load where address space is short.
        let shipped = shipped.filter(|_| self.space == AddressSpace::Ample)?;
        if let Some(cache) = &self.cache {
            cache.put(digest, shipped.code()?);
        }
        self.cached(digest).or_else(|| Compiled::shipped(shipped)?.load(&self.engine).ok())
    }
}
