//! Changes and adds resources as its config says.

mod edit;
mod template;

use fnsmith_cel::{Evaluator, Expression, Variable};
use fnsmith_sdk::{Description, Diagnostic, Plugin, Resource, Result, Severity, Step, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::template::Templates;

/// That one of these is missing is ordinary: not every Function has each.
const USUAL_KINDS: [&str; 7] =
    ["Deployment", "StatefulSet", "Service", "ConfigMap", "HorizontalPodAutoscaler", "PodDisruptionBudget", "Route"];

type Object = serde_json::Map<String, Value>;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Config {
    patches: Vec<Patch>,
    #[serde(default)]
    #[schemars(skip)]
    templates: Templates,
}

/// Strings in it may hold `${CEL}`, over `object` (the Function), `resource` (the target) and `resources`.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    /// Every resource with a pod template, if left out.
    target: Option<Target>,
    /// CEL. The patch is skipped where this is false.
    when: Option<Expression>,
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
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Target {
    kind: Option<String>,
    name: Option<String>,
}

const VARIABLES: [&str; 3] = ["object", "resource", "resources"];

impl Patch {
    fn parts(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let parts = [("merge", &self.merge), ("container", &self.container), ("json", &self.json), ("add", &self.add)];
        parts.into_iter().filter_map(|(name, part)| Some((name, part.as_ref()?)))
    }

    fn prepare(&mut self, at: &str, templates: &mut Templates) -> Result<()> {
        if let Some(when) = &mut self.when {
            when.compile(&VARIABLES).map_err(|error| error.at(format!("{at}.when")))?;
        }
        if self.parts().next().is_none() {
            return Err(Diagnostic::error("this patch does nothing")
                .at(at)
                .help("give it `merge`, `container`, `json` or `add`"));
        }
        for (index, operation) in self.json.iter().filter_map(Value::as_array).flatten().enumerate() {
            edit::operation(operation).map_err(|error| error.at(format!("{at}.json[{index}]")))?;
        }
        if self.add.as_ref().is_some_and(|new| !new["apiVersion"].is_string() || !new["kind"].is_string()) {
            return Err(Diagnostic::error("a new resource needs `apiVersion` and `kind`")
                .at(format!("{at}.add"))
                .help("add them"));
        }
        self.parts().try_for_each(|(name, part)| templates.compile(part, &format!("{at}.{name}"), &VARIABLES))
    }

    fn targets(&self, resource: &mut Resource) -> bool {
        match &self.target {
            Some(Target { kind: Some(kind), .. }) if kind != resource.kind() => false,
            Some(Target { name: Some(name), .. }) => name == resource.name(),
            Some(Target { kind: Some(_), .. }) => true,
            _ => resource.as_workload().is_some(),
        }
    }

    /// Gives the findings of its merges.
    fn apply(&self, step: &mut Step, templates: &Templates, evaluator: &mut Evaluator) -> Result<Vec<Diagnostic>> {
        let targets: Vec<_> =
            (0..step.resources.len()).filter(|index| self.targets(&mut step.resources[*index])).collect();
        let kind = self.target.as_ref().and_then(|target| target.kind.as_deref());
        if let Some(kind) = kind.filter(|kind| targets.is_empty() && !USUAL_KINDS.contains(kind)) {
            step.report(
                Diagnostic::warning(format!("a patch targets the kind `{kind}`, and there is none"))
                    .help("check its spelling"),
            );
        }
        let mut findings = Vec::new();
        for index in targets {
            let variable = |name: &str| match name {
                "object" => Variable::One(&step.function),
                "resource" => Variable::One(&step.resources[index]),
                _ => Variable::List(step.resources.iter().map(|resource| &**resource).collect()),
            };
            if !self.when.as_ref().map_or(Ok(true), |when| evaluator.holds(when, &variable))? {
                continue;
            }
            let filled = self
                .parts()
                .map(|(name, part)| Ok((name, templates.fill(part, &mut |cel| evaluator.value(cel, &variable))?)));
            for (name, mut part) in filled.collect::<Result<Vec<_>>>()? {
                let target = &mut step.resources[index];
                match name {
                    "merge" => findings.extend(edit::merge(target, part)),
                    "container" => findings.extend(edit::merge_container(target, &part)?),
                    "json" => edit::json(target, &part)?,
                    _ => {
                        if part["metadata"]["name"].is_null() {
                            fnsmith_sdk::merge(&mut part, &json!({"metadata": {"name": target.name()}}));
                        }
                        step.add(part);
                    }
                }
            }
        }
        Ok(findings)
    }
}

struct Patcher;

impl Plugin for Patcher {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("patch", env!("CARGO_PKG_VERSION"))
    }

    fn prepare(Config { patches, templates }: &mut Config) -> Result<()> {
        patches
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, patch)| patch.prepare(&format!("patches[{index}]"), templates))
    }

    fn run(Config { patches, templates }: &Config, step: &mut Step) -> Result<()> {
        let mut evaluator = Evaluator::default();
        for (index, patch) in patches.iter().enumerate() {
            let placed = |mut finding: Diagnostic| {
                finding.message = format!("patches[{index}]: {}", finding.message);
                if finding.severity == Severity::Error { finding.reason("PatchFailed") } else { finding }
            };
            for finding in patch.apply(step, templates, &mut evaluator).map_err(placed)? {
                step.report(placed(finding));
            }
        }
        Ok(())
    }
}

fnsmith_sdk::export!(Patcher);

#[cfg(test)]
mod tests;
