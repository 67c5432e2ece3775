//! Saves a plugin's memory after its start, so that no call has to start its runtime again.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use wasmtime::{
    Config, Engine, OptLevel, Result, Store,
    component::{Component, Instance, Lift, WasmList},
    error::Context,
};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use crate::{Bytes, Limits, bindings::Plugin, module::link, state::State};

/// The same plugin, as it is after a call of `describe`. That runs here with no limits, so it must be our own.
pub fn snapshot(wasm: &[u8]) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument_component(wasm)?;
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
    let pre = link(&Component::new(&engine, instrumented)?)?;
    let mut store = Store::new(&engine, State::new(Arc::new(silent()), None));
    let instance = pre.instance_pre().instantiate(&mut store)?;
    Plugin::new(&mut store, &instance)?.call_describe(&mut store)?;
    let mut started = Started { store, instance };
    wizer.snapshot_component(&context, &mut started).now_or_never().context("the snapshot waits for something")?
}

/// A plugin that has printed holds a handle to a stream, which would be stale in the snapshot. No other limit counts.
fn silent() -> Limits {
    let (none, time) = (Bytes(0), Duration::ZERO);
    Limits { log: none, time, memory: none, stack: none, output: none, module: none, compile_time: time }
}

/// Reads memories and globals through the exports that Wizer has added.
struct Started {
    store: Store<State>,
    instance: Instance,
}

impl Started {
    fn read<T: Lift + 'static>(&mut self, instance: &str, name: &str) -> T {
        let parent = self.instance.get_export_index(&mut self.store, None, instance);
        let export = self.instance.get_export_index(&mut self.store, parent.as_ref(), name);
        let function = self.instance.get_typed_func::<(), (T,)>(&mut self.store, export.expect("Wizer has added it"));
        function.and_then(|function| function.call(&mut self.store, ())).expect("Wizer's export only reads").0
    }
}

impl ComponentInstanceState for Started {
    async fn call_func_ret_list_u8(&mut self, instance: &str, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        contents(self.read::<WasmList<u8>>(instance, name).as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, instance: &str, name: &str) -> i32 {
        self.read(instance, name)
    }

    async fn call_func_ret_s64(&mut self, instance: &str, name: &str) -> i64 {
        self.read(instance, name)
    }

    async fn call_func_ret_f32(&mut self, instance: &str, name: &str) -> u32 {
        self.read::<f32>(instance, name).to_bits()
    }

    async fn call_func_ret_f64(&mut self, instance: &str, name: &str) -> u64 {
        self.read::<f64>(instance, name).to_bits()
    }
}
