//! Environment variables in a stack file.

use serde_json::{Value, json};

use crate::support::*;

/// `entry` is the function `f`, with no indentation.
fn stack(flags: &str, entry: &str, variables: &[(&str, &str)]) -> Output {
    let text = format!("provider: {{name: openfaas}}\nfunctions:\n  f:\n    {}\n", entry.replace('\n', "\n    "));
    run(fnsmith(&format!("render - {flags}")).envs(variables.iter().copied()), text)
}

fn environment(output: Output) -> Value {
    let env = pod(&documents(&output.ok())[0])["containers"][0]["env"].clone();
    env.as_array().unwrap().iter().map(|one| (one["name"].as_str().unwrap(), one["value"].clone())).collect()
}

#[test]
fn escapes_and_substrings_give_what_faas_cli_gives() {
    let entry = r"image: r.example/f:1
environment: {regex: '^\\d+$', path: 'a\/b', short: ${SHA:0:7}}";
    let expected = json!({"regex": r"^\d+$", "path": "a/b", "short": "0123456"});
    assert_eq!(environment(stack("--strict", entry, &[("SHA", "0123456789")])), expected);
}

#[test]
fn a_value_of_several_lines_stays_whole() {
    let entry = "image: r.example/f:1\nbuild_args:\n  PEM: ${PEM}\nenvironment:\n  key: ${PEM}\nreadonly_root_filesystem: ${ON}";
    let output = stack("--strict", entry, &[("PEM", "one\ntwo"), ("ON", "true")]);
    assert_holds(&output.stdout, &["readOnlyRootFilesystem: true"]);
    assert_eq!(environment(output), json!({"key": "one\ntwo"}));
}

#[test]
fn an_unset_variable_is_a_warning_where_the_function_needs_it() {
    let output = stack("--strict", "image: ${REGISTRY}/f:1\nenvironment: {a: '${A}'}", &[]);
    output.says(
        1,
        &["`REGISTRY` is not set", "<stdin>:4:5", "image: ${REGISTRY}/f:1", "`A` is not set", "spec.environment.a"],
    );
    stack("--strict", "image: r.example/f:1${TAG:-} # ${OLD}\nbuild_args: {token: '${TOKEN}'}", &[]).ok();
}

#[test]
fn no_message_quotes_a_value() {
    let entries = [
        "image: f:1\nlabels:\n  a: ${V}",
        "image: f:1\nlabels:\n  ${V}: a",
        "image: f:1\nlabels:\n  a: '${V}'",
        "image: f:1\nnamespace: ${V}",
        "image: f:1\nlimits: ${V}",
        "image: f:1\nlimits:\n  memory: ${V}",
        "image: f:1\nconstraints:\n- ${V}",
        "image: f:1\nsecrets:\n- ${V}",
        "image: f:1\nenvironment: ${V}",
        "image: f:1\nenvironment_file: ${V}",
        "image: f:1\nreadonly_root_filesystem: ${V}",
        "image: f:1\nannotations:\n  com.openfaas.health.http.periodSeconds: ${V}",
        "image: ${V}\n${V}: 1\n${V}: 2",
        "image: ${V}\n  bad: [",
        "image: ${NO:?${V}}",
    ];
    for entry in entries {
        for value in ["hunter two!", "hunter''2 #pw", "{hunter: 1}", "hunter: [one\nhunter \"two"] {
            for flags in ["--strict", "--strict --diagnostics json"] {
                let output = stack(flags, entry, &[("V", value)]);
                assert!(!output.stderr.contains("hunter"), "{entry}: {}", output.stderr);
                assert!(output.code != 0 || value.starts_with('{'), "{entry}");
            }
        }
    }
}

#[test]
fn our_own_words_stay_where_a_value_is_the_same() {
    let entry = "image: f:1\nlimits: {memory: lots}\nsecrets: [db]\nenvironment:\n  c: ${C}\n  d: ${D}";
    stack("", entry, &[("C", "Secret"), ("D", "1G")]).says(1, &["the Secret `db`", "`1G`"]);
}

#[test]
fn an_escape_that_breaks_the_yaml_is_explained() {
    stack("", r#"image: "^\\d+$""#, &[]).says(2, &["before the YAML is read; use single quotes"]);
}
