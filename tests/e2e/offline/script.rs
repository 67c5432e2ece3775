//! What `builtin:script` does in the sandbox. Its own unit tests have the many kinds of error.

use serde_json::{Value, json};

use crate::support::*;

fn script(source: &str) -> Value {
    plugin("s", json!({"module": "builtin:script", "config": {"source": source}}))
}

fn render_with(source: &str) -> Output {
    offline("render", &[function("f", json!({}))], &[script(source)])
}

/// The script's body is on line 13 of the file, which is line 6 of its plugin.yaml.
fn config_map(body: &str) -> String {
    format!(
        "# Another document.\n---\napiVersion: v1\nkind: ConfigMap\n\
         metadata: {{name: s, labels: {{fnsmith.dev/plugin: \"true\"}}}}\ndata:\n  plugin.yaml: |\n    \
         module: builtin:script\n    config:\n      source: |\n        // é\n        export default (step) => {{\n          \
         {body}\n        }};\n"
    )
}

#[test]
fn an_error_has_its_line_in_the_users_own_file() {
    let project = Project::new("script");
    for (body, code, words) in [
        ("const a = ;", 2, &["does not load: SyntaxError", "s.yaml:13:21", "13 |           const a = ;"][..]),
        ("const a = b;", 1, &["s.yaml:13:21: ReferenceError: b is not defined"]),
        ("for (const a of step.values.list) {}", 1, &["s.yaml:13:27: TypeError"]),
        ("step.lookup('v1', 'Secret', 'a');", 1, &["s.yaml:13:22: the lookup of", "has no grant"]),
        ("while (true) {}", 1, &["s.yaml:13:18: ", "100000 turns"]),
        ("const f = () => [1].map(f); f();", 1, &["s.yaml:13:", "nested 128 deep"]),
    ] {
        for newline in ["\n", "\r\n"] {
            project.write("maps/s.yaml", config_map(body).replace('\n', newline));
            project.fnsmith("render tests/basic/input.yaml --plugins maps").says(code, words);
        }
    }
    let render = |config_map: String| {
        project.write("maps/s.yaml", config_map);
        project.fnsmith("render tests/basic/input.yaml --plugins maps")
    };
    render(config_map("").replace("export default", "export const run ="))
        .says(2, &["no function to call", "s.yaml:10:7"]);
    render(config_map("").replace("source: |", "source: >").replace("// é\n", "// é\n\n"))
        .says(0, &["write `|`", "s.yaml:10:7"]);
    project.write("plugin.yaml", "module: builtin:script\nconfig:\n  values:\n    taem: a\n    team: b\n");
    project.fnsmith("plugin build").says(1, &["unknown key `taem`", "plugin.yaml:4:5"]);
    project.write("plugin.js", "export default (step) => {\n  step.a.b;\n};\n");
    project.fnsmith("render tests/basic/input.yaml --plugins .").says(1, &["plugin.js:2:10: TypeError"]);
    project.write("plugin.js", "export default (step) => {\n  step.lookup('v1', 'Secret', 'a');\n};\n");
    project.fnsmith("render tests/basic/input.yaml --plugins .").says(1, &["plugin.js:2:14: the lookup of"]);
    render_with("\n\nexport default () => a;").says(1, &["line 3 of `config.source`: ReferenceError"]);
}

#[test]
fn a_script_cannot_leave_the_sandbox_or_outrun_its_limits() {
    for (body, words) in [
        ("for (let i = 0; i < 9e4; i++) (() => { for (let j = 0; j < 9e4; j++); })();", "time limit"),
        ("const all = []; for (;;) all.push(new Uint8Array(1e6));", "memory limit"),
        ("for (;;) console.log('x'.repeat(1000));", "log limit"),
        ("eval('('.repeat(5e4));", "stack limit"),
        ("fetch('http://registry.example');", "fetch is not defined"),
    ] {
        render_with(&format!("export default () => {{ {body} }}")).says(1, &[words]);
    }
}

#[test]
fn deep_recursion_is_refused_whatever_stack_the_shell_allows() {
    const DEEP: &str = "eval('('.repeat(5e4));";
    let project = Project::new("script");
    for (source, code) in
        [(format!("{DEEP} export default () => {{}}"), 2), (format!("export default () => {{ {DEEP} }}"), 1)]
    {
        project.write("plugin.js", source);
        let render = project.command("render tests/basic/input.yaml --plugins .");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -s 256; exec "$@""#, "sh"]).arg(render.get_program()).args(render.get_args());
        shell.envs(render.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(shell.current_dir(render.get_current_dir().unwrap()), "").says(code, &["stack limit"]);
    }
}

#[test]
fn functions_that_are_rendered_together_keep_their_own_results() {
    // Each kind leaves its group at another step.
    let kinds = [("Invalid", "a"), ("no-image", ""), ("thrown", "a"), ("denied", "a"), ("sound", "a")];
    let named = |index: usize| (format!("{}-{index}", kinds[index % 5].0), kinds[index % 5].1);
    let functions: Vec<_> = (0..150).map(named).map(|(name, image)| function(&name, json!({"image": image}))).collect();
    let source = "export default (step) => { const name = step.function.metadata.name; \
                  if (name.startsWith('thrown')) throw new Error(name); step.workloads[0].container.args = [name]; }";
    let rules = json!([{"name": "r", "expression": "!object.metadata.name.startsWith('denied')"}]);
    let policy = plugin("p", json!({"module": "builtin:policy", "config": {"rules": rules}}));
    let output = offline("render -o json", &functions, &[script(source), policy]).says(1, &[]);

    let list: Value = serde_json::from_str(&output.stdout).unwrap();
    let deployments = list["items"].as_array().unwrap().iter().filter(|item| item["kind"] == "Deployment");
    let made: Vec<_> = deployments.map(|one| json!([one["metadata"]["name"], container(one)["args"][0]])).collect();
    assert_eq!(made, Vec::from_iter((4..150).step_by(5).map(|index| json!([named(index).0, named(index).0]))));
    for words in ["is no valid name", "the image is empty", "Error: thrown-", "denied by the rule"] {
        assert_eq!(output.stderr.matches(words).count(), 30, "{words}: {}", output.stderr);
    }
}

#[test]
fn a_script_is_pure() {
    let source = "let calls = 0; export default (step) => { globalThis.seen = (globalThis.seen ?? 0) + 1; \
                  step.workloads[0].container.args = [++calls, seen, Date.now(), Math.random()].map(String); }";
    let resources = render(&[function("f", json!({})), function("g", json!({}))], &[script(source)]);
    let [first, second] = [0, 2].map(|index| container(&resources[index])["args"].as_array().unwrap());
    assert_eq!(first[..3], ["1", "1", "0"]);
    assert_eq!(first, second);
}

#[test]
fn what_a_script_prints_is_shown_once_even_if_it_fails() {
    let output =
        render_with("export default () => { console.log('seen', {a: 1}); const {b} = undefined; }").says(1, &[]);
    assert_eq!(output.stderr.matches(r#"seen {"a":1}"#).count(), 1, "{}", output.stderr);
}

#[test]
fn a_scripts_schema_may_refer_to_its_own_definitions() {
    let source = "export const schema = {properties: {a: {$ref: '#/$defs/text'}}, required: ['a'], $defs: {text: {type: 'string'}}}; \
                  export default () => {}";
    let with = |values: Value| {
        let settings = merged(
            json!({"module": "builtin:script", "config": {"source": source}}),
            json!({"config": {"values": values}}),
        );
        offline("render", &[function("f", json!({}))], &[plugin("s", settings)])
    };
    with(json!({"a": "b"})).ok();
    with(json!({"a": 1})).says(2, &["config.values.a", "is not of type"]);
    with(Value::Null).says(2, &["\"values\" is a required property"]);
}

#[test]
fn a_plugin_is_called_only_for_functions_with_a_field_that_it_names() {
    let source = r#"export const onlyWith = [["spec", "constraints"], ["spec", "labels", "a.b/c"]];
        export default (step) => step.warn("it was called");"#;
    for (spec, is_called) in [
        (json!({}), false),
        (json!({"constraints": [], "labels": {"a": "b"}}), false),
        (json!({"constraints": ["a=b"]}), true),
        (json!({"labels": {"a.b/c": ""}}), true),
    ] {
        let output = offline("render", &[function("f", spec.clone())], &[script(source)]);
        assert_eq!((output.code, output.stderr.contains("it was called")), (0, is_called), "{spec}");
    }
    render_with(r#"export const onlyWith = ["spec.labels"]; export default () => {};"#).says(2, &["onlyWith"]);
}
