//! Inert WASI: enough for a language runtime to start and print, and a trap for all the rest.
//!
//! This is not `wasmtime-wasi`, whose `poll` blocks on the real clock where no deadline can reach it.

use wasmtime::{
    Result, StoreContextMut,
    component::{
        Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, types::ComponentItem,
    },
};

use crate::{Error, state::State};

const MAX_RANDOM_BYTES: u64 = 64 << 10;
/// Go reads the program's name at start.
const PROGRAM_NAME: &str = "plugin";

/// Every WASI resource: none has any state.
struct Inert;
type Handle = Resource<Inert>;
type Context<'a> = StoreContextMut<'a, State>;

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "WASI's type has this case")]
    LastOperationFailed(Handle),
    #[component(name = "closed")]
    Closed,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

/// Defines each WASI import of `component`, at whatever version it asks for.
pub(crate) fn link(linker: &mut Linker<State>, component: &Component) -> Result<()> {
    let engine = component.engine();
    for (name, import) in component.component_type().imports(engine) {
        let (Some(versioned), ComponentItem::ComponentInstance(items)) = (name.strip_prefix("wasi:"), import.ty) else {
            continue;
        };
        let interface = versioned.split_once('@').map_or(versioned, |(interface, _)| interface);
        let mut instance = linker.instance(name)?;
        for (item_name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(item_name, ResourceType::host::<Inert>(), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, item_name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn define(instance: &mut LinkerInstance<'_, State>, interface: &str, name: &str) -> Result<()> {
    macro_rules! returns {
        ($params:ty => $value:expr) => {
            instance.func_wrap(name, |_: Context<'_>, _: $params| Ok(($value,)))
        };
    }
    let method = name.rsplit('.').next().unwrap_or(name);
    match (interface, method) {
        ("cli/environment", "get-environment") => returns!(() => Vec::<(String, String)>::new()),
        ("cli/environment", "get-arguments") => returns!(() => vec![PROGRAM_NAME]),
        ("cli/environment", "initial-cwd") => returns!(() => None::<String>),
        (_, "get-stdin" | "get-stdout" | "get-stderr") => returns!(() => Handle::new_own(0)),
        (_, "get-terminal-stdin" | "get-terminal-stdout" | "get-terminal-stderr") => returns!(() => None::<Handle>),
        ("io/streams", "subscribe") => returns!((Handle,) => Handle::new_own(0)),
        ("io/streams", "read" | "blocking-read") => returns!((Handle, u64) => Err::<Vec<u8>, _>(StreamError::Closed)),
        ("io/streams", "check-write") => returns!((Handle,) => Ok::<u64, StreamError>(4096)),
        ("io/streams", "flush" | "blocking-flush") => returns!((Handle,) => Ok::<(), StreamError>(())),
        ("io/streams", "write" | "blocking-write-and-flush") => {
            instance.func_wrap(name, |mut store: Context<'_>, (_, bytes): (Handle, Vec<u8>)| {
                store.data_mut().write_log(&bytes).map(|()| (Ok::<(), StreamError>(()),))
            })
        }
        ("io/poll", "ready") => returns!((Handle,) => true),
        ("io/poll", "block") => instance.func_wrap(name, |_, _: (Handle,)| Ok(())),
        ("io/poll", "poll") => {
            instance.func_wrap(name, |_, (all,): (Vec<Handle>,)| Ok(((0..).take(all.len()).collect::<Vec<u32>>(),)))
        }
        ("clocks/monotonic-clock", "now") => {
            instance.func_wrap(name, |store: Context<'_>, (): ()| Ok((store.data().clock,)))
        }
        ("clocks/monotonic-clock", "subscribe-duration") => {
            instance.func_wrap(name, |mut store: Context<'_>, (nanoseconds,): (u64,)| {
                store.data_mut().sleep(nanoseconds).map(|()| (Handle::new_own(0),))
            })
        }
        ("clocks/monotonic-clock", "resolution") => returns!(() => 1_u64),
        ("clocks/wall-clock", "now") => returns!(() => Datetime { seconds: 0, nanoseconds: 0 }),
        ("clocks/wall-clock", "resolution") => returns!(() => Datetime { seconds: 1, nanoseconds: 0 }),
        ("random/insecure-seed", _) => returns!(() => (1_u64, 2_u64)),
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            instance.func_wrap(name, |mut store: Context<'_>, (): ()| Ok((store.data_mut().random(),)))
        }
        (_, "get-random-bytes" | "get-insecure-random-bytes") => {
            instance.func_wrap(name, |mut store: Context<'_>, (count,): (u64,)| {
                if count > MAX_RANDOM_BYTES {
                    return Err(Error::Forbidden(format!("draw over {MAX_RANDOM_BYTES} random bytes at once")).into());
                }
                Ok(((0..count).map(|_| store.data_mut().random() as u8).collect::<Vec<u8>>(),))
            })
        }
        // No trap: Python looks for its source files while it prints an exception.
        ("filesystem/preopens", _) => instance.func_wrap(name, |mut store: Context<'_>, (): ()| {
            store.data_mut().sought_files = true;
            Ok((Vec::<(Handle, String)>::new(),))
        }),
        _ => {
            let attempt = match interface.split('/').next() {
                Some("sockets" | "http") => "use the network".into(),
                Some("filesystem") => "use a file".into(),
                Some("clocks") => "sleep".into(),
                _ if interface == "cli/exit" => "exit".into(),
                _ => format!("call `wasi:{interface}`"),
            };
            let error = Error::Forbidden(attempt);
            instance.func_new(name, move |_, _, _, _| Err(error.clone().into()))
        }
    }
}
