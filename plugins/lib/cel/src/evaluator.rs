//! Runs compiled expressions, and answers what they ask of the cluster.

use cel::{Context, ExecutionError, IdedExpr};
use fnsmith_sdk::{Diagnostic, Lookup, Resource, Result, Step, Value, json, merge, pod_template};

use crate::{
    causes::{self, Origin, Part, Place},
    convert::{self, Nulls},
    expression::{Compiled, Expression, Program},
    library::{self, Answers, ENV, Wanted},
    tree,
    usage::Usage,
};

const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

/// What the names in an expression stand for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub step: &'a Step,
    pub resource: Option<&'a Value>,
    pub container: Option<&'a Value>,
    /// Further names. They may also take the place of the step's own, such as `object`.
    pub given: &'a [(&'a str, &'a Value)],
}

impl<'a> From<&'a Step> for Scope<'a> {
    fn from(step: &'a Step) -> Self {
        Self { step, resource: None, container: None, given: &[] }
    }
}

/// Evaluates the expressions of one call.
#[derive(Default)]
pub struct Evaluator {
    answers: Answers,
    namespace: Option<Value>,
    warnings: Vec<Diagnostic>,
}

impl Evaluator {
    /// `None` if the expression gives an optional that has no value.
    pub fn value(&mut self, expression: &Expression, scope: Scope<'_>) -> Result<Option<Value>> {
        let Expression::Compiled(compiled) = expression else {
            return Err(Diagnostic::error("an expression was not compiled"));
        };
        let (tree, context) = self.set_up(compiled, scope)?;
        self.resolve(&tree, &context, scope.step)?.map_err(|error| {
            let failure = Diagnostic::error(format!("`{}` failed: {}", compiled.source, library::cause(&error)));
            match error {
                ExecutionError::NoSuchKey(_) => {
                    failure.help("guard it with `has(a.b)`, `'k' in a` or `a.?b.orValue(c)`")
                }
                _ => failure,
            }
        })
    }

    pub fn holds(&mut self, expression: &Expression, scope: Scope<'_>) -> Result<bool> {
        match self.value(expression, scope)? {
            Some(Value::Bool(holds)) => Ok(holds),
            Some(other) => Err(Diagnostic::error(format!("a condition gave `{other}`")).help("make it true or false")),
            None => Err(Diagnostic::error("a condition gave no value").help("end it with `.orValue(false)`")),
        }
    }

    /// The fields of `object` and `resources` that have decided the result of an expression that has been evaluated.
    pub fn causes(&mut self, expression: &Expression, scope: Scope<'_>) -> Vec<Place> {
        let Expression::Compiled(compiled) = expression else { return Vec::new() };
        let Ok((tree, context)) = self.set_up(compiled, scope) else { return Vec::new() };
        let whole = |name: &str| (name.to_owned(), Origin::field(vec![Part::Key(name.into())]));
        let containers = container_places(scope.step).into_iter().map(Origin::field).collect();
        let names = vec![whole("object"), whole("resources"), ("containers".into(), Origin::list(containers))];
        let places = self.answers.during(|| causes::find(&tree, &context, names));
        // It may have come by a lookup that the result does not depend on.
        self.answers.wanted = None;
        places
    }

    fn set_up(&mut self, compiled: &Compiled, scope: Scope<'_>) -> Result<(IdedExpr, Context<'static, 'static>)> {
        let Program { ops, used } = compiled.program();
        let mut context = Context::with_env(ENV.clone());
        for (name, usage) in used {
            let value = self.named(&name, &usage, scope)?;
            context.add_variable_as_val(name, value);
        }
        Ok((tree::build(ops), context))
    }

    /// Reports the objects that the host could not tell of.
    pub fn report(&mut self, step: &mut Step) {
        self.warnings.drain(..).for_each(|warning| step.report(warning));
    }

    /// A function in CEL cannot borrow the step. So `lookup` only notes what it lacks, and the expression runs again.
    fn resolve(
        &mut self,
        tree: &IdedExpr,
        context: &Context<'_, '_>,
        step: &Step,
    ) -> Result<Result<Option<Value>, ExecutionError>> {
        loop {
            let result = self.answers.during(|| cel::Value::resolve_val(tree, context));
            let Some(wanted) = self.answers.wanted.take() else {
                return Ok(result.and_then(|value| convert::to_json(value.as_ref())));
            };
            let found = self.look_up(&wanted, step)?;
            self.answers.known.insert(wanted, found);
        }
    }

    fn look_up(&mut self, wanted: &Wanted, step: &Step) -> Result<Option<Value>> {
        let Wanted { api_version, kind, namespace, name } = wanted;
        let namespace = namespace.as_deref().unwrap_or(step.function.namespace());
        match step.lookup(api_version, kind, namespace, name)? {
            Lookup::Found(object) => return Ok(Some(object)),
            Lookup::Absent => {}
            Lookup::Unknown => {
                let warning =
                    Diagnostic::warning(format!("the {kind} `{name}` cannot be read here, so `lookup` gives none"));
                self.warnings.push(warning.help("offline, add it to the inputs").reason("LookupUnknown"));
            }
        }
        Ok(None)
    }

    fn named(&mut self, name: &str, usage: &Usage, scope: Scope<'_>) -> Result<convert::Boxed> {
        if let Some((_, value)) = scope.given.iter().find(|(given, _)| *given == name) {
            return Ok(convert::used(value, usage, Nulls::Kept));
        }
        let nulls = if matches!(name, "object" | "namespaceObject") { Nulls::Kept } else { Nulls::Dropped };
        let resources = scope.step.resources.iter();
        let one = match name {
            "resources" => return Ok(convert::used_items(resources.map(|resource| &**resource), usage, nulls)),
            "containers" => return Ok(convert::used_items(resources.flat_map(containers), usage, nulls)),
            "object" => Some(&*scope.step.function),
            "namespaceObject" => Some(self.namespace(scope.step)?),
            "resource" => scope.resource,
            _ => scope.container,
        };
        let lacking = || Diagnostic::error(format!("this target has no `{name}`")).help("leave `target` out");
        Ok(convert::used(one.ok_or_else(lacking)?, usage, nulls))
    }

    /// What `namespaceObject` stands for.
    pub fn namespace(&mut self, step: &Step) -> Result<&Value> {
        if let Some(known) = self.namespace.take() {
            return Ok(self.namespace.insert(known));
        }
        let name = step.function.namespace();
        let mut namespace = match step.lookup("v1", "Namespace", "", name)? {
            Lookup::Found(namespace) => namespace,
            // The Function is in it, so the operator has only not seen it yet.
            Lookup::Absent => {
                return Err(
                    Diagnostic::error(format!("the Namespace `{name}` is not found")).reason("NamespaceMissing")
                );
            }
            Lookup::Unknown => {
                let cause =
                    format!("the Namespace `{name}` is not among the inputs, so `namespaceObject` has only its name");
                self.warnings.push(Diagnostic::warning(cause).help("add it to them").reason("LookupUnknown"));
                json!({"apiVersion": "v1", "kind": "Namespace"})
            }
        };
        // The API server gives this label to every Namespace, and a file seldom has it.
        merge(&mut namespace, &json!({"metadata": {"name": name, "labels": {"kubernetes.io/metadata.name": name}}}));
        Ok(self.namespace.insert(namespace))
    }
}

fn containers(resource: &Resource) -> impl Iterator<Item = &Value> {
    let pod = pod_template(resource).map_or(&Value::Null, |template| &template["spec"]);
    CONTAINER_LISTS.into_iter().filter_map(|list| pod[list].as_array()).flatten()
}

/// Where each of `containers` is in `resources`.
fn container_places(step: &Step) -> Vec<Place> {
    let keys = |path: &[&str]| path.iter().map(|key| Part::Key((*key).into())).collect::<Place>();
    let mut places = Vec::new();
    for (position, resource) in step.resources.iter().enumerate() {
        let Some(template) = pod_template(resource) else { continue };
        let job = if resource.kind() == "CronJob" { keys(&["spec", "jobTemplate"]) } else { Vec::new() };
        let workload = [keys(&["resources"]), vec![Part::Index(position)], job].concat();
        for list in CONTAINER_LISTS {
            let place = [workload.clone(), keys(&["spec", "template", "spec", list])].concat();
            let count = template["spec"][list].as_array().map_or(0, Vec::len);
            places.extend((0..count).map(|index| [place.clone(), vec![Part::Index(index)]].concat()));
        }
    }
    places
}
