//! Reads `admissionPolicies`, and refuses what cannot be known before a request reaches the API server.

use fnsmith_cel::{Compiler, Expression};
use fnsmith_sdk::{Diagnostic, Result, Review, Rule, Subject, Value, parse};

use super::{
    document::{Binding, Policy, Spec, ValidationAction},
    matching::{Fit, MatchResources},
    request::text,
};

const GROUP: &str = "admissionregistration.k8s.io/";
const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const NAMES: [&str; 5] = ["object", "oldObject", "request", "params", "namespaceObject"];
const UNKNOWABLE: [(&str, &str); 2] = [
    ("authorizer", "only the API server knows who may do what; leave this policy to it"),
    ("request.userInfo", "only the API server knows who asks; leave this policy to it"),
];
const NO_VARIABLES: (&str, &str) = ("variables", "Kubernetes evaluates `matchConditions` before them");

/// A document of the list, and its place in the config.
struct Document {
    value: Value,
    at: String,
}

impl Document {
    fn is(&self, kind: &str) -> bool {
        self.value["kind"] == kind && text(&self.value["apiVersion"]).starts_with(GROUP)
    }

    fn name(&self) -> &str {
        text(&self.value["metadata"]["name"])
    }

    fn place(&self, path: &str) -> String {
        format!("{}.{path}", self.at)
    }
}

/// Adds their rules, lookups and warnings to `review`.
pub(crate) fn load(values: Vec<Value>, review: &mut Review) -> Result<Vec<Policy>> {
    let mut documents = Vec::new();
    for (index, mut value) in values.into_iter().enumerate() {
        fnsmith_admitted::drop_nulls(&mut value);
        documents.push(Document { value, at: format!("admissionPolicies[{index}]") });
    }
    let mut loader = Loader { compiler: Compiler::new(&NAMES, &[])?, review };
    let mut policies = Vec::new();
    for document in documents.iter().filter(|document| document.is(POLICY)) {
        policies.push(loader.policy(document, &documents)?);
    }
    for document in documents.iter().filter(|document| !document.is(POLICY)) {
        loader.check_use(document, &policies)?;
    }
    let of_expressions = loader.compiler.review();
    review.warnings.extend(of_expressions.warnings);
    review.reads.extend(of_expressions.reads);
    Ok(policies)
}

struct Loader<'a> {
    compiler: Compiler,
    review: &'a mut Review,
}

impl Loader<'_> {
    fn warn(&mut self, at: String, cause: String, help: &str) {
        self.review.warnings.push(Diagnostic::warning(cause).at(at).help(help));
    }

    fn policy(&mut self, document: &Document, all: &[Document]) -> Result<Policy> {
        let name = document.name();
        if name.is_empty() || self.review.rules.iter().any(|rule| rule.name == name) {
            let cause =
                if name.is_empty() { "the policy has no name".into() } else { format!("two rules are named `{name}`") };
            return Err(Diagnostic::error(cause).at(document.place("metadata.name")).help("give it a name of its own"));
        }
        let mut spec: Spec = parse(&document.value["spec"], &document.place("spec"))?;
        check_spec(&spec, document)?;
        self.warn_if_idle(&spec.match_constraints, document);
        self.compile(&mut spec, &document.place("spec"))?;

        let mut bindings = Vec::new();
        for binding in all.iter().filter(|other| other.is(BINDING) && other.value["spec"]["policyName"] == name) {
            bindings.push(self.binding(binding, &spec)?);
        }
        if bindings.is_empty() {
            let cause = format!("the policy `{name}` has no binding, so it denies here, and does nothing in a cluster");
            self.warn(document.place("metadata.name"), cause, "add a ValidatingAdmissionPolicyBinding");
            bindings.push(Binding::default());
        }
        self.review.rules.extend(bindings.iter().map(Binding::action).max().map(|action| Rule::new(name, action)));
        let is_param = |other: &&Document| spec.param_kind.as_ref().is_some_and(|kind| kind.is_of(&other.value));
        let params = all.iter().filter(is_param).map(|other| other.value.clone()).collect();
        Ok(Policy { name: name.into(), spec, bindings, params })
    }

    fn warn_if_idle(&mut self, constraints: &MatchResources, document: &Document) {
        let (name, at) = (document.name(), document.place("spec.matchConstraints.resourceRules"));
        let rules = &constraints.resource_rules;
        if !rules.iter().any(|rule| rule.is_for_creation()) {
            let cause = format!("the policy `{name}` is not for `CREATE`, so it never runs here");
            self.warn(at, cause, "every resource is judged as if it were new");
        } else if rules.iter().flat_map(|rule| &rule.resources).all(|resource| resource == "functions") {
            let cause = format!("the policy `{name}` is for Functions, and here it sees only what is made of them");
            self.warn(at, cause, "write it as one of `rules`, where `object` is the Function");
        }
    }

    fn compile(&mut self, spec: &mut Spec, at: &str) -> Result<()> {
        let mut resources = spec.match_constraints.resource_rules.iter().flat_map(|rule| &rule.resources);
        let is_for_pods = resources.all(|resource| resource == "pods" || resource.starts_with("pods/"));
        let compiler = &mut self.compiler;
        compiler.set_object(if is_for_pods { Subject::Kind("Pod".into()) } else { Subject::Resource });
        compiler.set_refused(&[&UNKNOWABLE[..], &[NO_VARIABLES]].concat());
        for (index, condition) in spec.match_conditions.iter_mut().enumerate() {
            compiler.compile(&mut condition.expression, &format!("{at}.matchConditions[{index}].expression"))?;
        }
        compiler.set_refused(&UNKNOWABLE);
        compiler.define(&spec.variables, &format!("{at}.variables"))?;
        for (index, validation) in spec.validations.iter_mut().enumerate() {
            let at = format!("{at}.validations[{index}]");
            if let ("", Expression::Source(source)) = (validation.message.trim(), &validation.expression) {
                validation.message = format!("failed expression: {}", source.trim());
            }
            compiler.compile(&mut validation.expression, &format!("{at}.expression"))?;
            validation
                .message_expression
                .take_if(|message| matches!(message, Expression::Source(text) if text.is_empty()));
            if let Some(message) = &mut validation.message_expression {
                compiler.compile(message, &format!("{at}.messageExpression"))?;
            }
        }
        for (index, annotation) in spec.audit_annotations.iter_mut().enumerate() {
            let at = format!("{at}.auditAnnotations[{index}].valueExpression");
            compiler.compile(&mut annotation.value_expression, &at)?;
        }
        Ok(())
    }

    fn binding(&mut self, document: &Document, policy: &Spec) -> Result<Binding> {
        let binding: Binding = parse(&document.value["spec"], &document.place("spec"))?;
        binding.match_resources.check(&document.place("spec.matchResources"))?;
        let error =
            |path: &str, cause: &str, help: &str| Err(Diagnostic::error(cause).at(document.place(path)).help(help));
        let actions = &binding.validation_actions;
        if actions.is_empty() || actions.contains(&ValidationAction::Deny) && actions.contains(&ValidationAction::Warn)
        {
            return error(
                "spec.validationActions",
                "Kubernetes refuses these actions",
                "write `Deny` or `Warn`, or `Audit`, or `Audit` with either",
            );
        }
        let (Some(kind), Some(reference)) = (&policy.param_kind, &binding.param_ref) else { return Ok(binding) };
        if reference.selector.is_some() {
            let help = "a plugin can look up an object only by its name; write a binding for each";
            return error("spec.paramRef.selector", "`paramRef.selector` cannot be used", help);
        }
        if reference.name.is_empty() {
            return error("spec.paramRef", "the params have no name", "add `name`");
        }
        self.review.lookups.push(kind.lookup_rule(reference));
        Ok(binding)
    }

    /// For a document that is no policy.
    fn check_use(&mut self, document: &Document, policies: &[Policy]) -> Result<()> {
        if document.is(BINDING) {
            let wanted = text(&document.value["spec"]["policyName"]);
            if policies.iter().all(|policy| policy.name != wanted) {
                let cause =
                    format!("the binding `{}` does nothing, since there is no policy `{wanted}`", document.name());
                self.warn(document.place("spec.policyName"), cause, "add the policy, or check its name");
            }
        } else if !policies.iter().any(|policy| policy.params.contains(&document.value)) {
            let error = Diagnostic::error(format!("this is no {POLICY}, no binding, and of no policy's `paramKind`"));
            return Err(error.at(&*document.at).help("give each whole document, with its `apiVersion` and `kind`"));
        }
        Ok(())
    }
}

fn check_spec(spec: &Spec, document: &Document) -> Result<()> {
    let constraints = &spec.match_constraints;
    constraints.check(&document.place("spec.matchConstraints"))?;
    let error = |path: &str, cause: &str, help: &str| Err(Diagnostic::error(cause).at(document.place(path)).help(help));
    if constraints.resource_rules.is_empty() {
        return error("spec.matchConstraints", "the policy matches nothing", "add `resourceRules`");
    }
    if spec.validations.is_empty() && spec.audit_annotations.is_empty() {
        return error("spec", "the policy checks nothing", "add `validations`");
    }
    if spec.param_kind.as_ref().is_some_and(|kind| kind.api_version == "v1" && kind.kind == "Secret") {
        return error(
            "spec.paramKind",
            "a Secret cannot be used as params",
            "plugins never see a Secret's values; use a ConfigMap",
        );
    }
    let mut rules = constraints.resource_rules.iter();
    if rules.any(|rule| rule.resources.iter().any(|resource| resource == "horizontalpodautoscalers"))
        && constraints.fit_of_kind("autoscaling/v2", "HorizontalPodAutoscaler") == Fit::OtherVersion
    {
        let cause = "a match through another version than `autoscaling/v2` cannot be used";
        let help = "only the API server can convert an autoscaler; write the policy for `v2`";
        return error("spec.matchConstraints.resourceRules", cause, help);
    }
    Ok(())
}
