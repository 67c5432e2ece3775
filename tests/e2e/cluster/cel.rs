//! CEL gives the same verdicts here as in a ValidatingAdmissionPolicy.

use fnsmith_object::text;
use serde_json::{Value, json};

use crate::{drawing::Server, support::*};

/// The host keeps 100 findings of one plugin.
const RULES_AT_ONCE: usize = 90;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    True,
    False,
    /// At load or when it is evaluated.
    Fails,
}

/// Each line of the file. One that joins its parts with `&&` stands for each part too, so that a part which is
/// false cannot hide one that fails.
fn cases() -> Vec<(String, Verdict)> {
    let lines = include_str!("cel.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let of_line = |line: &str| match line.strip_prefix("FAILS ") {
        Some(expression) => vec![(expression.to_owned(), Verdict::Fails)],
        None if line.split(" && ").all(is_balanced) => {
            line.split(" && ").map(|part| (part.into(), Verdict::True)).collect()
        }
        None => vec![(line.to_owned(), Verdict::True)],
    };
    lines.flat_map(of_line).collect()
}

fn is_balanced(part: &str) -> bool {
    part.matches('(').count() == part.matches(')').count()
}

fn subject(case: usize) -> Value {
    let spec = json!({
        "environment": {"A": "1", "B-C": "x"}, "constraints": ["a == 1", "b == 2"], "limits": {"memory": "512Mi"},
        "readOnlyRootFilesystem": true, "labels": {"case": case.to_string()},
    });
    merged(function("f", spec), json!({"metadata": {"namespace": "cel"}}))
}

fn by_server(world: &World, expressions: &[&str]) -> Vec<Verdict> {
    let (server, admission) = (Server::of(world), "admissionregistration.k8s.io/v1");
    let policy = |refused: &[bool]| {
        let rule = |(case, expression): (usize, &&str)| {
            let expression = if refused.get(case) == Some(&true) { "1 / 0 == 0" } else { expression };
            json!({"expression": format!("object.spec.labels.case != '{case}' || ({expression})"), "message": "is false"})
        };
        let functions = json!({"apiGroups": ["openfaas.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["functions"]});
        let matching = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "cel"}}, "resourceRules": [functions]});
        let rules: Vec<_> = expressions.iter().enumerate().map(rule).collect();
        object(
            admission,
            "ValidatingAdmissionPolicy",
            "cel",
            json!({"spec": {"matchConstraints": matching, "validations": rules}}),
        )
    };
    let refusal = world.try_kubectl("create -f -", &policy(&[]).to_string()).stderr;
    let refused: Vec<_> =
        (0..expressions.len()).map(|case| refusal.contains(&format!("validations[{case}]"))).collect();
    let binding = json!({"spec": {"policyName": "cel", "validationActions": ["Deny"]}});
    let objects = [policy(&refused), object(admission, "ValidatingAdmissionPolicyBinding", "cel", binding)];
    world.try_kubectl("create -f -", &stream(&objects)).ok();

    let verdict = |case: usize| match server.judge(&subject(case)) {
        Ok(_) => Verdict::True,
        Err(refusal) if refusal.contains("is false") => Verdict::False,
        Err(_) => Verdict::Fails,
    };
    eventually(|| verdict(refused.iter().position(|is_refused| *is_refused).unwrap()), |seen| *seen == Verdict::Fails);
    (0..expressions.len()).map(verdict).collect()
}

fn by_fnsmith(expressions: &[&str]) -> Vec<Verdict> {
    let rule = |(case, expression): (usize, &&str)| json!({"name": format!("case {case}"), "expression": expression});
    let rules: Vec<_> = expressions.iter().enumerate().map(rule).collect();
    let policy = plugin("p", json!({"module": "builtin:policy", "config": {"rules": rules}}));
    let namespace = object("v1", "Namespace", "cel", json!({"metadata": {"labels": {"tier": "prod"}}}));
    let output = offline("render --diagnostics json", &[subject(0), namespace], &[policy]);
    let findings: Vec<Value> = output.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    if output.code == 2 {
        // One expression keeps all from loading.
        let at = text(&findings[0]["field"]);
        let case: usize = at.split(['[', ']']).nth(1).unwrap_or_else(|| panic!("{findings:?}")).parse().unwrap();
        let mut verdicts = by_fnsmith(&[&expressions[..case], &["true"], &expressions[case + 1..]].concat());
        verdicts[case] = Verdict::Fails;
        return verdicts;
    }
    let verdict =
        |case: usize| match findings.iter().find(|one| text(&one["message"]).contains(&format!("`case {case}`"))) {
            None => Verdict::True,
            Some(finding) if finding["reason"] == "PolicyDenied" => Verdict::False,
            Some(_) => Verdict::Fails,
        };
    (0..expressions.len()).map(verdict).collect()
}

#[test]
fn the_api_server_and_fnsmith_agree_on_every_expression() {
    let world = World::new("cel");
    world.kubectl("label namespace cel tier=prod");
    let mut cases = cases();
    cases.push(("object.spec.name == 'other'".into(), Verdict::False));
    let expressions: Vec<_> = cases.iter().map(|(expression, _)| expression.as_str()).collect();
    let theirs = by_server(&world, &expressions);
    let ours: Vec<_> = expressions.chunks(RULES_AT_ONCE).flat_map(by_fnsmith).collect();
    let mut wrong = String::new();
    for (case, (expression, expected)) in cases.iter().enumerate() {
        if [theirs[case], ours[case]] != [*expected; 2] {
            wrong += &format!("{expression}: {:?} on the server, {:?} here\n", theirs[case], ours[case]);
        }
    }
    println!("{} expressions", cases.len());
    assert!(wrong.is_empty() && cases.len() > 600, "{wrong}");
}

#[test]
fn every_example_in_the_docs_is_true() {
    let page = std::fs::read_to_string(root().join("docs/cel.md")).unwrap();
    let (_, functions) = page.split_once("## Functions").unwrap();
    let (functions, _) = functions.split_once("\n## ").unwrap();
    let examples: Vec<_> = functions
        .lines()
        .filter_map(|row| row.strip_suffix("` |")?.rsplit_once("| `"))
        .map(|(_, example)| example)
        .collect();
    let verdicts = by_fnsmith(&examples);
    let untrue: Vec<_> = examples.iter().zip(verdicts).filter(|(_, verdict)| *verdict != Verdict::True).collect();
    assert!(untrue.is_empty() && examples.len() > 40, "{untrue:#?}");
}
