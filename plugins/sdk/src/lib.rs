//! Write [fnsmith](crate) plugins in Rust.
//!
//! A plugin is one step on the way from a Function to its workloads. It implements [`Plugin`],
//! is exported with [`export!`], and is built for `wasm32-wasip2`. Kubernetes objects are plain
//! [`Value`]s, so fields that a plugin has never heard of pass through it untouched.
//!
//! ```
//! use fnsmith_sdk::{Description, Plugin, Result, Step, json, testing::Test};
//!
//! #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct Config {
//!     class: String,
//! }
//!
//! struct Priority;
//!
//! impl Plugin for Priority {
//!     type Config = Config;
//!
//!     fn describe() -> Description {
//!         Description::transform("priority", "1.0.0")
//!     }
//!
//!     fn run(config: &Config, step: &mut Step) -> Result<()> {
//!         for mut workload in step.workloads() {
//!             workload.pod_spec()["priorityClassName"] = json!(config.class);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! fnsmith_sdk::export!(Priority);
//!
//! let output = Test::sample().config(json!({"class": "batch"})).run::<Priority>();
//! assert_eq!(output.pod_spec()["priorityClassName"], "batch");
//! ```
//!
//! Whatever a plugin prints, with `eprintln!` or by panicking, reaches its author.
#![deny(missing_docs)]

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod bindings;
mod description;
mod diagnostic;
mod errors;
mod function;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod guest;
mod item;
mod lookup;
mod merge;
pub mod names;
mod observed;
mod outline;
mod plugin;
mod policy;
pub mod quantity;
mod resource;
mod review;
mod schema;
mod step;
pub mod testing;
mod typed;

pub use description::{ConditionKeys, Description, FunctionKind, LookupRule, Predecessor, Role};
pub use diagnostic::{Diagnostic, ResourceField, Result, Severity, field, parse};
pub use errors::OrRefuse;
pub use function::Function;
pub use item::{ItemId, merge_key};
pub use lookup::{Lookup, Reader, Secret};
pub use merge::{list, merge};
pub use observed::{Cause, LookedUp, Observed};
pub use plugin::{NoConfig, Plugin};
pub use policy::{Action, Audit, Exception, Rule};
pub use resource::{
    CONTAINER_ANNOTATION, HELD_REVISION, RELOAD_ANNOTATION, REPLICAS_ANNOTATION, Resource, UNKNOWN_REVISION, Workload,
    pod_template,
};
pub use review::{FieldRead, Review, Subject};
pub use schema::Schema;
pub use serde_json::{Value, json};
pub use step::{Report, Step};
pub use typed::edit;

/// Makes a [`Plugin`] the component's export. Use it once, at the top level of a `cdylib` crate.
#[cfg(target_arch = "wasm32")]
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[allow(unsafe_code)]
        const _: () = {
            type Exported = $crate::guest::Adapter<$plugin>;
    $crate::bindings::export_world!(Exported with_types_in $crate::bindings);
        };
    };
}

/// Makes a [`Plugin`] the component's export. Use it once, at the top level of a `cdylib` crate.
///
/// In a native build it exports nothing, so `cargo test` works as in any other crate.
#[cfg(not(target_arch = "wasm32"))]
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        const _: fn() -> $crate::Description = <$plugin as $crate::Plugin>::describe;
    };
}
