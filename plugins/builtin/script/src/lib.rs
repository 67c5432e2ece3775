//! Runs JavaScript from the config.
//!
//! `prelude.js` is the interface that a script sees. Everything reaches it and leaves it as JSON, by way of
//! [`engine::call`], so only `engine` and the modules below it know which engine runs the script.

mod engine;
mod origin;

use fnsmith_sdk::{
    Description, Diagnostic, FunctionKind, LookupRule, Observed, OrRefuse, Plugin, Resource, Result, Review, Role,
    Step, Value, json, parse,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    engine::{Checked, Failure},
    origin::{Position, SourceMap},
};

const SOURCE: &str = "source";

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    /// A JavaScript module, whose default export is called with each step.
    source: String,
    /// What the script reads as `step.values`.
    #[serde(default)]
    values: Option<serde_json::Map<String, Value>>,
    /// The file that `source` was copied from, for the places in errors.
    #[serde(default)]
    file: Option<String>,
    /// The files that `source` was built from, for the places in errors.
    #[serde(default)]
    source_map: Option<SourceMap>,
}

/// What a script says about itself.
#[derive(Deserialize)]
struct Exports {
    role: Role,
    kinds: Vec<FunctionKind>,
    #[serde(rename = "onlyWith")]
    only_with: Vec<Vec<String>>,
    schema: Value,
    #[serde(skip)]
    lookups: Vec<LookupRule>,
}

#[derive(Deserialize)]
struct Outcome {
    resources: Vec<Value>,
    diagnostics: Vec<Diagnostic>,
}

impl Config {
    /// Calls one function of the prelude.
    fn call<T: DeserializeOwned>(&self, name: &str, mut input: Value, step: Option<&Step>) -> Result<T> {
        input["values"] = self.values.clone().unwrap_or_default().into();
        let output = engine::call(&self.source, name, &input, step.map(Step::reader));
        let output = output.map_err(|failure| self.placed(failure))?;
        serde_json::from_value(output).or_refuse("the script's result is invalid")
    }

    /// With the place in the file that the user wrote.
    fn placed(&self, Failure { error, position, callers }: Failure) -> Diagnostic {
        let mut error = *error;
        let Some(position) = position else { return error };
        let origins = [position].into_iter().chain(callers).filter_map(|at| self.source_map.as_ref()?.origin(at));
        // An error inside a package is shown where the user's own code has called it.
        let mapped = origins.min_by_key(|(file, _)| file.contains("node_modules/"));
        let Some((file, Position { line, column })) = mapped.or(self.file.as_deref().zip(Some(position))) else {
            return error.in_program(position.line, position.column);
        };
        error.message = format!("{file}:{line}:{column}: {}", error.message);
        error
    }

    /// Points at `source`, unless the user's script is a file of its own.
    fn about_source(&self, diagnostic: Diagnostic) -> Diagnostic {
        if self.file.is_some() { diagnostic } else { diagnostic.at(SOURCE) }
    }

    /// Checks the script and makes it ready to run. It gives its exports, and warnings of those that mean nothing.
    fn load(&mut self) -> Result<(Exports, Vec<Diagnostic>)> {
        let Checked { source, lookups } = engine::check(&self.source).map_err(|failure| self.placed(failure))?;
        self.source = source;
        let (exports, warnings): (Value, _) = self.call("describe", json!({}), None)?;
        let exports: Exports = parse(&exports, "").or_refuse("an export of the script is invalid")?;
        if exports.role == Role::Render && exports.kinds.is_empty() {
            let help = r#"add `export const kinds = [{apiVersion: "example.com/v1", kind: "WebApp"}]`"#;
            return Err(Diagnostic::error("a render script must name its kinds").help(help));
        }
        Ok((Exports { lookups, ..exports }, warnings))
    }
}

fn description() -> Description {
    let mut description = Description::transform("script", env!("CARGO_PKG_VERSION"));
    description.program = Some(SOURCE.into());
    description
}

struct Script;

impl Plugin for Script {
    type Config = Config;

    fn describe() -> Description {
        // The build takes its snapshot after this call.
        engine::start();
        description()
    }

    fn prepare(config: &mut Config) -> Result<()> {
        let prepared = config.load().and_then(|_| config.call("prepare", json!({}), None));
        let (values, refusals): (_, Vec<Diagnostic>) = prepared.map_err(|error| config.about_source(error))?;
        config.values = values;
        let Some(refusal) = refusals.into_iter().next() else { return Ok(()) };
        let field = match refusal.field.as_deref() {
            Some(field) if field.starts_with('[') => format!("values{field}"),
            Some(field) => format!("values.{field}"),
            None => "values".into(),
        };
        Err(refusal.at(field))
    }

    fn review(mut config: Config) -> Review {
        let mut review = Review::default();
        // `prepare` reports a script that does not load.
        let Ok((Exports { role, kinds, only_with, schema, lookups }, warnings)) = config.load() else { return review };
        let mut description = description();
        description.role = role;
        description.kinds = kinds;
        description.only_with = only_with;
        description.lookups = lookups;
        description.config_schema = config_schema(schema);
        review.description = Some(description);
        review.warnings = warnings.into_iter().map(|warning| config.about_source(warning)).collect();
        review
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let resources: Vec<&Value> = step.resources.iter().map(|resource| &**resource).collect();
        let input = json!({"function": step.function, "resources": resources, "now": step.now().map(in_seconds)});
        let Outcome { resources, diagnostics } = config.call("run", input, Some(step))?;
        let mut received = std::mem::take(&mut step.resources);
        for resource in resources {
            // The host need not read a resource again that goes back as it came.
            let same = received.iter().position(|received| **received == resource);
            step.resources.push(same.map_or_else(|| Resource::from(resource), |index| received.remove(index)));
        }
        diagnostics.into_iter().for_each(|diagnostic| step.report(diagnostic));
        Ok(())
    }

    fn status(config: &Config, observed: &Observed) -> Result<Value> {
        let mut input = json!(observed);
        input["now"] = in_seconds(&observed.now).into();
        input["usualStatus"] = observed.usual_status();
        config.call("status", input, None)
    }
}

/// Boa's `Date` takes no time whose fraction has other than three digits.
fn in_seconds(time: &str) -> String {
    match time.split_once('.') {
        Some((seconds, rest)) => format!("{seconds}{}", rest.trim_start_matches(|digit: char| digit.is_ascii_digit())),
        None => time.into(),
    }
}

/// The schema of a config whose `values` have the schema `of_values`.
fn config_schema(mut of_values: Value) -> Value {
    let Some(fields) = of_values.as_object_mut() else { return Value::Null };
    // With an id of its own, its `$ref`s still start from it.
    fields.entry("$id").or_insert("urn:fnsmith:values".into());
    let is_needed = fields.get("required").and_then(Value::as_array).is_some_and(|keys| !keys.is_empty());
    json!({"properties": {"values": of_values}, "required": if is_needed { &["values"][..] } else { &[] }})
}

fnsmith_sdk::export!(Script);

#[cfg(test)]
mod tests;
