//! The config, and what is checked of it at load.

use fnsmith_cel::{Compiler, Expression, Variable};
use fnsmith_sdk::{Diagnostic, Resource, Result, Review, Subject, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{cron_job, edit, template::Templates};

const NAMES: [&str; 6] = ["object", "namespaceObject", "resource", "resources", "container", "containers"];

type Object = serde_json::Map<String, Value>;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// Values that patches read as `variables.NAME`. Each may read those before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variables: Vec<Variable>,
    pub(crate) patches: Vec<Patch>,
    #[serde(default)]
    #[schemars(skip)]
    pub(crate) templates: Templates,
}

/// Keys and strings in it may hold `${CEL}`, over `object` (the Function), `namespaceObject`, `resource` (the
/// target), `resources`, `container` and `containers`.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Patch {
    /// Every resource with a pod template, if left out.
    target: Option<Target>,
    /// CEL. The patch is skipped where this is false.
    pub(crate) when: Option<Expression>,
    /// Set only what is not set.
    pub(crate) if_absent: Option<bool>,
    /// Merged into the target, by Kubernetes's merge keys.
    #[schemars(with = "Option<Object>")]
    merge: Option<Value>,
    /// Merged into the function's own container.
    #[schemars(with = "Option<Object>")]
    container: Option<Value>,
    /// RFC 6902 operations. `/containers/@function` is the function's own container.
    #[schemars(with = "Option<Vec<Object>>")]
    json: Option<Value>,
    /// A new resource, named after the target unless it has a name.
    #[schemars(with = "Option<Object>")]
    add: Option<Value>,
    /// Merged into every container and init container, each of which is `container` in its turn.
    #[schemars(with = "Option<Object>")]
    pub(crate) containers: Option<Value>,
    /// It reads a field that no CronJob has.
    #[serde(default)]
    #[schemars(skip)]
    spares_cron_jobs: bool,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Target {
    kind: Option<String>,
    name: Option<String>,
}

/// The parts of a patch that are filled in once for each target.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Merge,
    Container,
    Json,
    Add,
}

impl Config {
    pub(crate) fn compile(&mut self) -> Result<Review> {
        let mut compiler = Compiler::new(&NAMES, &std::mem::take(&mut self.variables))?;
        for (index, patch) in self.patches.iter_mut().enumerate() {
            let at = format!("patches[{index}]");
            patch.check(&at)?;
            patch.spares_cron_jobs = cron_job::reads_foreign_field(&serde_json::json!(patch).to_string());
            compiler.set_resource(patch.subject());
            if let Some(when) = &mut patch.when {
                compiler.compile(when, &format!("{at}.when"))?;
            }
            for (key, template) in patch.templates() {
                self.templates.compile(template, &format!("{at}.{key}"), &mut compiler)?;
            }
        }
        Ok(compiler.review())
    }
}

impl Patch {
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Part, &Value)> {
        let parts = [
            (Part::Merge, &self.merge),
            (Part::Container, &self.container),
            (Part::Json, &self.json),
            (Part::Add, &self.add),
        ];
        parts.into_iter().filter_map(|(part, template)| Some((part, template.as_ref()?)))
    }

    /// All that may hold expressions, by its key in the config.
    fn templates(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let Self { merge, container, json, add, containers, .. } = self;
        let all =
            [("merge", merge), ("container", container), ("json", json), ("add", add), ("containers", containers)];
        all.into_iter().filter_map(|(key, template)| Some((key, template.as_ref()?)))
    }

    pub(crate) fn target_kind(&self) -> Option<&str> {
        self.target.as_ref()?.kind.as_deref()
    }

    pub(crate) fn targets(&self, resource: &mut Resource) -> bool {
        match &self.target {
            Some(Target { kind: Some(kind), .. }) if kind != resource.kind() => false,
            Some(Target { name: Some(name), .. }) => name == resource.name(),
            Some(Target { kind: Some(_), .. }) => true,
            _ if self.spares_cron_jobs && resource.kind() == "CronJob" => false,
            _ => resource.as_workload().is_some(),
        }
    }

    /// Whether it comes to a CronJob only for its pod template, and was not written for one.
    pub(crate) fn meets_cron_job(&self, resource: &Resource) -> bool {
        resource.kind() == "CronJob" && matches!(self.subject(), Subject::Workload)
    }

    /// What its targets are.
    fn subject(&self) -> Subject {
        match &self.target {
            Some(Target { kind: Some(kind), .. }) => Subject::Kind(kind.clone()),
            Some(Target { name: Some(_), .. }) => Subject::Resource,
            _ => Subject::Workload,
        }
    }

    fn check(&self, at: &str) -> Result<()> {
        if self.templates().next().is_none() {
            let error = Diagnostic::error("this patch does nothing").at(at);
            return Err(error.help("give it `merge`, `container`, `containers`, `json` or `add`"));
        }
        for (index, operation) in self.json.iter().filter_map(Value::as_array).flatten().enumerate() {
            edit::operation(operation).map_err(|error| error.at(format!("{at}.json[{index}]")))?;
        }
        if self.add.as_ref().is_some_and(|new| !new["apiVersion"].is_string() || !new["kind"].is_string()) {
            let error = Diagnostic::error("a new resource needs `apiVersion` and `kind`");
            return Err(error.at(format!("{at}.add")).help("add them"));
        }
        let changing = self.templates().find(|(key, template)| *key == "json" || *key != "add" && removes(template));
        match changing.filter(|_| self.if_absent == Some(true)) {
            Some((key, _)) => {
                Err(Diagnostic::error("with `ifAbsent`, a patch changes and removes nothing that is set")
                    .at(format!("{at}.{key}"))
                    .help("move `json`, `null`, `$patch: delete` and `$patch: replace` to a patch of their own"))
            }
            None => Ok(()),
        }
    }
}

fn removes(template: &Value) -> bool {
    match template {
        Value::Object(fields) => {
            template["$patch"] == "delete" || template["$patch"] == "replace" || fields.values().any(removes)
        }
        Value::Array(items) => items.iter().any(removes),
        other => other.is_null(),
    }
}
