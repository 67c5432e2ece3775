use std::time::Duration;

use crate::Bytes;

/// Why a module did not load, or a call did not finish. Each reads on from the plugin's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("is not WebAssembly; give it the `.wasm` file that `fnsmith plugin build` makes")]
    NotWasm,
    #[error("is a core WebAssembly module, not a component; build it for `wasm32-wasip2`")]
    NotComponent,
    #[error("is no component of the world `fnsmith:plugin`: {0}")]
    WrongWorld(String),
    #[error("is larger than the module size limit of {0} (--plugin-size-limit)")]
    ModuleSize(Bytes),
    #[error("does not compile: {0}")]
    Invalid(String),
    #[error("did not compile within the compile time limit of {0:?} (--plugin-compile-limit)")]
    CompileTime(Duration),
    #[error("cannot be run here: {0}")]
    Host(String),
    #[error("ran past the time limit of {0:?} (--plugin-time-limit)")]
    Time(Duration),
    #[error("ran past the memory limit of {0} (--plugin-memory-limit)")]
    Memory(Bytes),
    #[error("ran past the stack limit of {0} (--plugin-stack-limit)")]
    Stack(Bytes),
    #[error("ran past the output limit of {0} (--plugin-output-limit)")]
    Output(Bytes),
    #[error("ran past the log limit of {0} (--plugin-log-limit)")]
    Log(Bytes),
    #[error("ran past the limit of {0} lookups in one call")]
    Lookups(usize),
    #[error("tried to {0}, which the sandbox does not allow")]
    Forbidden(String),
    #[error("crashed: {0}")]
    Crashed(String),
}

impl Error {
    /// Whether the machine may be to blame, so that another try could succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Host(_) | Self::Time(_))
    }
}
