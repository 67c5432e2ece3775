use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn openfaas_cases_are_refused_or_warned_about_as_recorded() {
    for case in fs::read_dir(root().join("tests/cases/openfaas")).unwrap().map(|entry| entry.unwrap().path()) {
        let words = |file: &str| fs::read_to_string(case.join(file)).ok();
        let output = run(fnsmith("render --diagnostics json").arg(case.join("input.yaml")), "");
        let (refused, warns) = (words("refused.txt"), words("warns.txt"));
        assert_eq!(output.code, i32::from(refused.is_some()), "{case:?}: {}", output.stderr);
        assert_eq!(output.stdout.is_empty(), refused.is_some(), "{case:?}");
        let messages: String =
            documents(&output.stderr.replace('\n', "\n---\n")).iter().map(|d| d["message"].to_string()).collect();
        match refused.or(warns) {
            Some(words) => assert_holds(&messages, &words.lines().collect::<Vec<_>>()),
            None => assert_eq!(output.stderr, "", "{case:?}"),
        }
    }
}

#[test]
fn one_bad_function_hides_neither_output_nor_errors_of_the_others() {
    let input = [
        function("a", json!({"limits": {"memory": "1MB"}})),
        function("b", json!({})),
        function("c", json!({"constraints": ["x"]})),
    ];
    let output = offline("render", &input, &[])
        .says(1, &["openfaas-fn/a", "spec.limits.memory", "`1MB`", "write it like", "openfaas-fn/c"]);
    assert_eq!(documents(&output.stdout), render(&input[1..2], &[]));
}

#[test]
fn a_secret_that_is_not_among_the_inputs_is_taken_as_opaque() {
    let input = [function("f", json!({"secrets": ["token"]}))];
    let output = offline("render", &input, &[]).says(0, &["warning", "`token`", "Opaque"]);
    assert_eq!(
        pod(&documents(&output.stdout)[0])["volumes"][0]["projected"]["sources"],
        json!([{"secret": {"name": "token"}}])
    );
    offline("render --strict", &input, &[]).says(1, &["Opaque"]);
}

#[test]
fn a_replacement_leaves_the_default_step_to_the_functions_that_it_does_not_match() {
    let exec = plugin(
        "exec",
        json!({"replaces": "probes", "match": {"selector": {"matchLabels": {"tier": "batch"}}}, "config": {"httpProbe": false}}),
    );
    let rendered = render(&[function("a", json!({"labels": {"tier": "batch"}})), function("b", json!({}))], &[exec]);
    assert_eq!(container(&rendered[0])["livenessProbe"]["exec"]["command"], json!(["cat", "/tmp/.lock"]));
    assert_eq!(container(&rendered[2])["livenessProbe"]["httpGet"]["path"], "/_/health");
}
