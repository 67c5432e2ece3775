//! Every command finds the same plugins, and passes over nothing that is meant to be one.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::*;

fn write(dir: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn marker(name: &str) -> Value {
    patch_plugin(name, json!([{"merge": {"metadata": {"labels": {name: "set"}}}}]))
}

fn render_with(plugins: &Path) -> Output {
    run(fnsmith("render - --plugins").arg(plugins), function("f", json!({})).to_string())
}

#[test]
fn links_are_followed_once_and_what_is_skipped_is_named() {
    let outside = tempfile::tempdir().unwrap();
    let dir = outside.path().join("plugins");
    write(&dir, "own.yaml", marker("own").to_string());
    write(outside.path(), "shared/linked.yaml", marker("linked").to_string());
    for (link, target) in [("a", "../shared"), ("b", "../shared"), ("a/back", "../plugins"), ("gone", "nowhere")] {
        symlink(target, dir.join(link)).unwrap();
    }
    run(Command::new("mkfifo").arg(dir.join("pipe.yaml")), "").ok();
    let output = render_with(&dir).says(0, &["gone is a link that leads nowhere", "pipe.yaml is a pipe"]);
    assert_holds(&output.stdout, &["own: set", "linked: set"]);
    let mut twice = fnsmith("render examples/function.yaml");
    run(twice.arg("--plugins").arg(&dir).arg("--plugins").arg(outside.path().join("shared")), "").ok();
}

#[test]
fn a_folder_that_cannot_be_read_is_named_and_does_not_end_the_walk() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "z/f.yaml", function("f", json!({})).to_string());
    let locked = dir.path().join("locked");
    fs::create_dir(&locked).unwrap();
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o000)).unwrap();
    let mut command = fnsmith("render");
    // Root reads everything, unless it gives that up.
    if rustix::process::geteuid().is_root() {
        let mut humble = Command::new("setpriv");
        humble.arg("--bounding-set=-dac_override,-dac_read_search").arg(command.get_program()).arg("render");
        humble.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command = humble;
    }
    let output = run(command.arg(dir.path()), "").says(2, &["locked: Permission denied"]);
    assert_eq!(documents(&output.stdout).len(), 2);
    fs::remove_dir(locked).unwrap();
}

#[test]
fn a_misspelt_kind_is_an_error_wherever_plugins_are_read() {
    let input = [function("f", json!({}))];
    for mistake in [json!({"kind": "Configmap"}), json!({"kind": "Secret"}), json!({"apiVersion": "apps/v1"})] {
        let (wrong, words) = (merged(marker("wrong"), mistake), ["`wrong` has the label", "no `v1` `ConfigMap`"]);
        offline("render", &input, &[marker("right"), wrong.clone()]).says(2, &words);
        for place in [json!({"items": [input[0], wrong]}), json!({"items": input, "functionConfig": wrong})] {
            run(&mut fnsmith("krm"), merged(json!({"kind": "ResourceList"}), place).to_string()).says(2, &words);
        }
        offline("render --strict", &[input[0].clone(), wrong], &[]).says(1, &["has no effect"]);
    }
    let policy = |kind: &str| [marker("right"), object("admissionregistration.k8s.io/v1", kind, "p", json!({}))];
    offline("render", &input, &policy("ValidatingAdmisionPolicy")).says(2, &["`kind: ValidatingAdmissionPolicy`"]);
    offline("render", &input, &policy("MutatingAdmissionPolicy")).says(0, &["is not run"]);
}

#[test]
fn krm_reads_a_plugin_as_render_does() {
    let krm = |plugin: Value| {
        let list = json!({"kind": "ResourceList", "items": [function("f", json!({}))], "functionConfig": plugin});
        run(&mut fnsmith("krm"), list.to_string())
    };
    let unquoted = merged(marker("own"), json!({"metadata": {"labels": {"fnsmith.dev/plugin": true}}}));
    assert_holds(&krm(unquoted).says(0, &["in quotes"]).stdout, &["own: set"]);
    krm(merged(marker("own"), json!({"binarydata": {}}))).says(2, &["did you mean `binaryData`?"]);
    krm(merged(marker("own"), json!({"metadata": {"labels": null}}))).says(2, &["give it the label"]);
    krm(merged(module_plugin("bare", json!({}), b"text"), json!({"data": null}))).says(2, &["is not WebAssembly"]);
    assert_eq!(krm(json!({"data": {"a": "b"}})).says(0, &[]).stderr, "");
}

#[test]
fn plugin_test_takes_every_plugin_file_or_says_why_not() {
    let outside = tempfile::tempdir().unwrap();
    let dir = outside.path();
    write(dir, "tests/one/input.yaml", function("f", json!({})).to_string());
    write(dir, "tests/one/plugins.json", marker("of-case").to_string());
    write(dir, "a.json", marker("json").to_string());
    let wide = format!("\u{feff}{}", marker("wide"));
    write(dir, "b.YML", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write(dir, "tsconfig.json", "{ // no manifest\n");
    write(dir, "mkdocs.yml", b"title: caf\xe9");
    write(dir, "keys.yaml", object("v1", "ConfigMap", "keys", json!({"binaryData": {"store": "aGk="}})).to_string());
    let strays = [
        write(dir, "tests/one/own.yaml", marker("stray").to_string()),
        write(dir, "old/e.yaml", b"fnsmith.dev/plugin \xe9"),
    ];
    write(dir, "more/c.yaml", marker("below").to_string());
    let test = |flags: &str| run(fnsmith(&format!("plugin test {flags}")).current_dir(dir), "");
    let expected = || fs::read_to_string(dir.join("tests/one/expected.yaml"));

    let latin = write(dir, "d.yaml", [b"# caf\xe9\n", marker("latin").to_string().as_bytes()].concat());
    test("--update").says(2, &["d.yaml is not UTF-8"]);
    assert!(expected().is_err());
    fs::remove_file(latin).unwrap();

    test("--update")
        .says(0, &["c.yaml holds a plugin, and the cases run without it", "own.yaml holds", "e.yaml holds"]);
    strays.iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(test("--update --plugins more").says(0, &[]).stderr, "");
    assert_holds(&expected().unwrap(), &["of-case: set", "json: set", "wide: set", "below: set"]);

    run(Command::new("mkfifo").arg(dir.join("tests/one/messages.txt")), "").ok();
    test("--plugins more").says(2, &["messages.txt is no regular file"]);
}

#[test]
fn a_plugin_that_describes_itself_by_its_config_keeps_its_schema() {
    let output = run(&mut fnsmith("plugin inspect builtin:pull-secrets"), "").says(0, &[]);
    assert_holds(&output.stdout, &["registries:", "onlyWith:"]);
}
