use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Description, Diagnostic, Observed, Result, Review, Step, parse};

/// One step of the pipeline. See the [crate docs](crate) for a whole plugin.
///
/// A plugin is pure: it has no clock, files, network or memory of earlier calls.
pub trait Plugin {
    /// The `config` of `plugin.yaml`, or [`NoConfig`].
    ///
    /// It is read and [prepared](Self::prepare) once, at load. Each call gets it back from its
    /// serialized form, so costly parsing belongs in `prepare`, with the result kept in here.
    type Config: DeserializeOwned + Serialize + JsonSchema;

    /// Name, version, role, kinds and wanted lookups.
    fn describe() -> Description;

    /// Checks and completes the config. An error's field is a path in the config.
    fn prepare(_config: &mut Self::Config) -> Result<()> {
        Ok(())
    }

    /// Says what is doubtful in a config, and what the plugin is with it. It gets the config as it was written, also
    /// one that [`prepare`](Self::prepare) refuses.
    fn review(_config: Self::Config) -> Review {
        Review::default()
    }

    /// Does the work for one Function. After an error, nothing of that Function is written.
    fn run(config: &Self::Config, step: &mut Step) -> Result<()>;

    /// Looks at what later steps made of its work, if `run` [asked to](Step::ask_to_recheck). Only its warnings count.
    fn recheck(_config: &Self::Config, _step: &mut Step) -> Result<()> {
        Ok(())
    }

    /// Render plugins only: the Function's status, or `null` for none.
    fn status(_config: &Self::Config, _observed: &Observed) -> Result<Value> {
        Ok(Value::Null)
    }
}

/// The config of a plugin that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct NoConfig {}

pub(crate) fn prepare<P: Plugin>(config: &Value) -> Result<Vec<u8>> {
    let mut config: P::Config = parse(config, "")?;
    P::prepare(&mut config)?;
    serde_json::to_vec(&config).map_err(|error| Diagnostic::error(format!("the config cannot be saved: {error}")))
}

pub(crate) fn restore<P: Plugin>(prepared: &[u8]) -> Result<P::Config> {
    // By way of a `Value`, so that the module holds one deserializer for the config, not two.
    parse(&read_json(str::from_utf8(prepared).unwrap_or_default())?, "")
}

pub(crate) fn read_json(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|error| Diagnostic::error(format!("unreadable JSON: {error}")))
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these types have only string keys")
}
