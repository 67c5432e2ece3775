//! The whole output of the offline commands, byte for byte. `INSTA_UPDATE=always` saves it anew.

use std::{fs, process::Command};

use serde_json::json;

use crate::support::*;

const CASES: &str = "tests/cases/golden";
const ONE_OF_EACH_FAMILY: &str = "tests/cases/golden/plugged.yaml examples/kubeless.yaml examples/function-mesh.yaml";
const LOOKED_UP: &str = "examples/namespace.yaml";

#[track_caller]
fn assert_golden(name: &str, command: &mut Command, stdin: &str) {
    let Output { code, stdout, stderr } = run(command, stdin);
    let transcript = format!("exit code {code}\n==== stdout\n{stdout}==== stderr\n{stderr}");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(root().join(CASES).join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, transcript));
}

#[test]
fn each_family_renders_as_recorded() {
    for family in ["openfaas", "kubeless", "function-mesh"] {
        assert_golden(family, &mut fnsmith(&format!("render {CASES}/{family}.yaml")), "");
    }
    assert_golden("stack", &mut fnsmith("render tests/cases/stacks/full/stack.yml"), "");
}

#[test]
fn each_example_plugin_renders_as_recorded() {
    for entry in fs::read_dir(root().join("examples/plugins")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let arguments = format!("render {ONE_OF_EACH_FAMILY} {LOOKED_UP} --plugins examples/plugins/{name}.yaml");
        assert_golden(&format!("example-{name}"), &mut fnsmith(&arguments), "");
    }
}

#[test]
fn the_compiled_examples_render_as_recorded() {
    let centers = json!({"config": {"centers": {"openfaas-fn": "cc-1", "default": "cc-2"}}});
    let plugins = [
        module_plugin("cost-center", centers, &module("fnsmith-example-cost-center")),
        module_plugin("greeter", json!({}), &module("fnsmith-example-greeter")),
    ];
    let arguments = format!("render {CASES}/greeter.yaml examples/function.yaml --plugins -");
    assert_golden("example-compiled", &mut fnsmith(&arguments), &stream(&plugins));
}

#[test]
fn every_output_format_is_as_recorded() {
    let plugged = format!("render {CASES}/plugged.yaml {LOOKED_UP} --plugins examples/plugins");
    for (name, arguments) in [
        ("json", format!("{plugged} -o json")),
        ("explain", format!("{plugged} --explain")),
        ("explain-json", format!("{plugged} --explain -o json --path spec.template.spec.containers.resources")),
        ("refused", format!("render {CASES}/refused.yaml")),
        ("refused-json", format!("render {CASES}/refused.yaml --diagnostics json")),
        ("plugin-list", "plugin list --plugins examples/plugins".into()),
        ("plugin-list-json", "plugin list --plugins examples/plugins/guardrails.yaml -o json".into()),
    ] {
        assert_golden(name, &mut fnsmith(&arguments), "");
    }
}

#[test]
fn the_krm_function_answers_as_recorded() {
    let items = ["examples/function.yaml", "examples/kubeless.yaml", "examples/plugins/tolerations.yaml"].map(fixture);
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items.concat()});
    assert_golden("krm", &mut fnsmith("krm"), &list.to_string());
}
