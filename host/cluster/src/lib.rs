//! Everything that speaks to the API server, for the operator and the CLI alike.
//!
//! [`Api`] sends requests, [`cache`] follows objects, [`Lease`] elects a leader, and [`Forecast`] says what
//! a rendered Function would do to the cluster. Objects are plain JSON, since the host knows no kind well
//! enough to give it a type.

mod api;
pub mod cache;
mod error;
mod forecast;
mod lease;
mod pod_records;
mod pods;
mod preview;
mod rendering;
mod resource;
mod revision_key;
pub mod saved;

pub use api::{Api, Caller, Reply};
pub use error::ApiError;
pub use forecast::{Availability, Forecast, ForecastError, LiveChild, LiveView};
pub use lease::{Lease, LeaseRecord, OWN_LABEL};
pub use pod_records::{READ_TOGETHER_FROM, read_pod_records};
pub use pods::read_pods;
pub use rendering::{unseen_harm, why_untouched};
pub use resource::{Collection, Filter, Request, Resource};
pub use revision_key::{KEY_SECRET, RevisionKey, SecretDigest};
