//! Works out the shapes of Kubernetes's own kinds, which would take a tenth of a command's run.

#[path = "src/shape/schema.rs"]
#[allow(unreachable_pub)]
mod schema;

use std::{env, error::Error, fs, path::PathBuf};

use k8s_openapi::{
    Resource,
    api::{apps, autoscaling, batch, core, networking, policy},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use schemars::JsonSchema;

use self::schema::Shape;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src/shape/schema.rs");
    // Those that plugins commonly make. Of two versions, the newer comes first.
    let kinds = [
        kind::<apps::v1::Deployment>()?,
        kind::<apps::v1::StatefulSet>()?,
        kind::<apps::v1::DaemonSet>()?,
        kind::<autoscaling::v2::HorizontalPodAutoscaler>()?,
        kind::<autoscaling::v1::HorizontalPodAutoscaler>()?,
        kind::<batch::v1::CronJob>()?,
        kind::<batch::v1::Job>()?,
        kind::<core::v1::ConfigMap>()?,
        kind::<core::v1::PersistentVolumeClaim>()?,
        kind::<core::v1::Service>()?,
        kind::<core::v1::ServiceAccount>()?,
        kind::<networking::v1::Ingress>()?,
        kind::<networking::v1::NetworkPolicy>()?,
        kind::<policy::v1::PodDisruptionBudget>()?,
    ];
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("kinds"), postcard::to_allocvec(&kinds[..]).map_err(|error| error.to_string())?)?;
    Ok(fs::write(out.join("metadata"), encoded::<ObjectMeta>()?)?)
}

fn kind<T: JsonSchema + Resource>() -> Result<(&'static str, &'static str, Vec<u8>)> {
    Ok((T::API_VERSION, T::KIND, encoded::<T>()?))
}

fn encoded<T: JsonSchema>() -> Result<Vec<u8>> {
    let schema = schemars::schema_for!(T).to_value();
    Ok(postcard::to_allocvec(&Shape::from_schema(&schema, &schema["$defs"])).map_err(|error| error.to_string())?)
}
