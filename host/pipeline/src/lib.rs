//! The one pipeline behind `render`, `diff`, plugin tests and the operator. It does no Kubernetes I/O.
//!
//! ```text
//! plugin ConfigMaps -> Source -> PluginSet -> Pipeline
//! Function -> render plugin -> transforms -> policies -> host checks -> Rendered
//! ```
//!
//! It knows no Function kind and no built-in plugin. The [`Catalogue`] names the built-ins, and a
//! [`Family`] holds what render plugins say about their kind.

mod allowed;
mod blame;
mod calls;
mod catalogue;
mod checks;
mod config_schema;
mod entry;
mod env_order;
mod family;
mod fault;
mod finding;
mod gzip;
mod host;
mod lookup;
mod module_name;
mod namespace;
mod output;
mod parts;
mod pipeline;
mod plugin_set;
mod prerequisites;
mod program;
mod render;
mod rendered;
mod reserved;
mod review;
mod ruling;
mod scaling;
mod settings;
mod source;
mod step;
mod supply;
mod unserved;

pub use allowed::AllowedKinds;
pub use blame::without_blame;
pub use calls::Calls;
pub use catalogue::{Builtin, Catalogue, Crds, DefaultKind, DefaultStep};
pub use entry::Entry;
pub use family::Family;
pub use fault::{Doubt, Fault};
pub use finding::{Audit, Finding};
pub use gzip::{gunzip, gzip, gzip_quickly};
pub use host::{CallObserver, Host};
pub use lookup::{Resolver, for_plugins};
pub use module_name::ModuleName;
pub use parts::harm_to_parts;
pub use pipeline::Pipeline;
pub use plugin_set::PluginSet;
pub use rendered::{Part, PluginLog, Rendered, Snapshot};
pub use ruling::{Ruling, Verdict};
pub use settings::Settings;
pub use source::{
    MODULE_KEY, ModuleBytes, Origin, PACKED_MODULE_KEY, PLUGIN_LABEL, PLUGIN_SELECTOR, SETTINGS_KEY, Source,
    has_plugin_label, is_plugin,
};
pub use step::Loaded;
pub use supply::{Fetcher, NotPulled, Supplied, Trust};
pub use unserved::{is_foreign, why_unserved};
