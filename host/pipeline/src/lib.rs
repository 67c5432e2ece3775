//! The one pipeline behind `render`, `diff`, plugin tests and the operator. It does no Kubernetes I/O.
//!
//! ```text
//! plugin ConfigMaps -> PluginSet -> Pipeline
//! Function -> render plugin -> transforms -> policies -> host checks -> Rendered
//! ```

mod checks;
mod finding;
pub mod identity;
mod lookup;
mod output;
pub mod path;
mod pipeline;
mod plugin_set;
mod render;
pub mod selector;
mod settings;
pub mod shape;
mod step;
pub mod yaml;

pub use checks::AllowedKinds;
pub use finding::{Finding, printable, suggestion};
pub use lookup::{Resolver, for_plugins};
pub use pipeline::{CallObserver, Host, Pipeline};
pub use plugin_set::{
    Entry, Fault, Fetcher, MODULE_KEY, ModuleBytes, PACKED_MODULE_KEY, PLUGIN_LABEL, PluginSet, SETTINGS_KEY, Source,
    gunzip, gzip,
};
pub use render::{Rendered, Snapshot};
pub use settings::Settings;
pub use step::Loaded;
