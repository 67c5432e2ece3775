//! Runs a script on Boa.

mod failure;
mod host;
mod insert;
mod json;
mod lookups;
mod markers;
mod operands;
mod promises;
mod syntax;

use std::{cell::RefCell, mem::ManuallyDrop, path::Path, rc::Rc};

use boa_engine::{
    Context, JsObject, JsResult, JsString, JsValue, Module, Source,
    gc::{Gc, force_collect},
    interner::Interner,
    module::IdleModuleLoader,
};
use fnsmith_sdk::{LookupRule, Reader, Value};

pub(crate) use self::failure::Failure;
use self::{host::Host, promises::Uncaught};

/// The script's name in Boa's stack traces, where it tells the script's frames from the prelude's.
const PATH: &str = "<script>";
/// For all loops of one function call. An endless loop reaches it before the time limit, which could name no line.
const MAX_LOOP_TURNS: u64 = 100_000;
/// Endless recursion reaches it before the stack limit, also by way of `map` and the like.
const MAX_CALL_DEPTH: usize = 128;
/// Boa collects garbage when its heap has grown to about this, in blocks of [`BLOCK_BYTES`].
const HEAP_BLOCKS: usize = 48;
const BLOCK_BYTES: usize = 64 << 10;

thread_local!(static STARTED: RefCell<Option<ManuallyDrop<Engine>>> = const { RefCell::new(None) });

struct Engine {
    context: Context,
    /// The functions of `prelude.js`.
    prelude: JsObject,
    uncaught: Rc<Uncaught>,
}

/// Makes an engine ready for the next call.
pub(crate) fn start() {
    STARTED.with_borrow_mut(|started| {
        started.get_or_insert_with(|| {
            let engine = Engine::new();
            put_off_collection();
            engine
        });
    });
}

/// A collection writes to every page of the snapshot. Boa sets the next one by the largest heap that it has seen.
fn put_off_collection() {
    drop((0..HEAP_BLOCKS).map(|_| Gc::new([0_u8; BLOCK_BYTES])).collect::<Vec<_>>());
    force_collect();
}

/// Loads `source`, and calls the prelude's function `name` with its exports and `input`.
pub(crate) fn call(source: &str, name: &str, input: &Value, reader: Option<Reader>) -> Result<Value, Failure> {
    let mut engine = STARTED.take().unwrap_or_else(Engine::new);
    let host = Host::new(reader);
    engine.context.insert_data(host.clone());
    let error = match engine.call(source, name, input) {
        Ok(output) => return Ok(output),
        Err(error) => error,
    };
    let module = syntax::check(source, engine.context.interner_mut())?;
    let thrown = failure::Thrown::read(&error, &mut engine.context);
    let position = markers::locate(source, &module, engine.context.interner(), &thrown, |marked| {
        // A script is pure, so it fails in the same way again.
        let mut engine = Engine::new();
        engine.context.insert_data(host.for_repeat());
        let passed = markers::record(&mut engine.context);
        let _ = engine.call(marked, name, input);
        passed.take()
    });
    let callers = thrown.callers.clone();
    Err(Failure { callers, ..Failure::new(thrown.into_diagnostic(), position) })
}

/// A script whose syntax is right.
pub(crate) struct Checked {
    /// As it is to be run.
    pub(crate) source: String,
    /// Those that can be read off it.
    pub(crate) lookups: Vec<LookupRule>,
}

pub(crate) fn check(source: &str) -> Result<Checked, Failure> {
    let mut interner = Interner::new();
    let module = syntax::check(source, &mut interner)?;
    Ok(Checked { source: operands::in_order(source, &module), lookups: lookups::in_module(&module, &interner) })
}

impl Engine {
    /// It is never dropped: the instance ends with the call, and freeing would touch every page.
    fn new() -> ManuallyDrop<Self> {
        let make = || -> JsResult<Self> {
            let uncaught = Rc::<Uncaught>::default();
            let mut context =
                Context::builder().module_loader(Rc::new(IdleModuleLoader)).host_hooks(uncaught.clone()).build()?;
            context.runtime_limits_mut().set_loop_iteration_limit(MAX_LOOP_TURNS);
            context.runtime_limits_mut().set_recursion_limit(MAX_CALL_DEPTH);
            let prelude = context.eval(Source::from_bytes(include_str!("prelude.js")))?;
            let prelude = call_function(&prelude, &[host::object(&mut context).into()], &mut context)?;
            Ok(Self { prelude: prelude.to_object(&mut context)?, context, uncaught })
        };
        ManuallyDrop::new(make().expect("the prelude is ours"))
    }

    fn call(&mut self, source: &str, name: &str, input: &Value) -> JsResult<Value> {
        let context = &mut self.context;
        let module = Module::parse(Source::from_bytes(source).with_path(Path::new(PATH)), None, context)?;
        self.uncaught.settle(module.load(context).into(), context)?;
        module.link(context)?;
        self.uncaught.settle(module.evaluate(context)?.into(), context)?;
        let function = self.prelude.get(JsString::from(name), context)?;
        let arguments = [module.namespace(context).into(), json::to_js(input, context)];
        let output = self.uncaught.settle(call_function(&function, &arguments, context)?, context)?;
        json::from_js(&output, context)
    }
}

fn call_function(function: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    function.to_object(context)?.call(&JsValue::undefined(), arguments, context)
}
