//! What is shipped: the manifests, the alerts, the tarball and the image.

use std::{fs, path::Path, process::Command};

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

fn script(name: &str) -> Command {
    Command::new(root().join("scripts").join(name))
}

fn template(values: Value) -> Output {
    run(
        tool("helm")
            .args("template fnsmith deploy/chart -n fnsmith --kube-version 1.34.0 -f -".split(' '))
            .current_dir(root()),
        values.to_string(),
    )
}

#[test]
fn the_plain_manifests_are_current() {
    let committed = fixture("deploy/manifests/fnsmith.yaml");
    assert!(documents(&run(&mut script("manifests.sh"), "").ok()) == committed, "run `make manifests`");
    assert_eq!(
        documents(&run(tool("kustomize").arg("build").arg(root().join("deploy/manifests")), "").ok()).len(),
        committed.len()
    );
    assert_eq!(fixture("deploy/chart/Chart.yaml")[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_chart_grants_no_more_than_its_values_ask_for() {
    let may = |values: Value, resource: &str| -> Vec<String> {
        let mut places = Vec::new();
        for role in documents(&template(values).ok()) {
            for rule in items(&role["rules"]).iter().filter(|rule| items(&rule["resources"]).contains(&json!(resource)))
            {
                let names: String =
                    items(&rule["resourceNames"]).iter().map(|name| format!("/{}", text(name))).collect();
                places.push(format!("{} {}{names}", text(&role["kind"]), text(&role["metadata"]["namespace"])));
            }
        }
        places.dedup();
        places
    };
    assert_eq!(may(json!({}), "secrets"), ["Role fnsmith/fnsmith-revision-key", "Role openfaas-fn"]);
    assert_eq!(may(json!({}), "namespaces"), ["ClusterRole /openfaas-fn"]);
    assert_eq!(may(json!({"namespaceAccess": false}), "namespaces"), [""; 0]);
    let nodes = json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}]);
    assert_eq!(may(json!({"namespaceAccess": false, "extraClusterRules": nodes}), "nodes"), ["ClusterRole "]);
    assert_eq!(may(json!({"secretAccess": false}), "secrets"), [""; 0]);
    assert_eq!(may(json!({"clusterWide": true}), "deployments"), ["ClusterRole "]);
    let ingresses = json!([{"group": "networking.k8s.io", "kind": "Ingress", "resource": "ingresses"}]);
    let shards = json!([{"name": "a", "selector": "shard in (a)"}, {"name": "b", "watchNamespaces": ["jobs"]}]);
    assert_eq!(
        may(json!({"allowedKinds": ingresses, "shards": shards}), "ingresses"),
        ["Role openfaas-fn", "Role jobs"]
    );
    assert_holds(
        &template(json!({"shards": shards})).ok(),
        &["name: fnsmith-a", "--shard=b", "\"--selector=shard in (a)\""],
    );
    // Null stands for the values of an earlier release, as with --reuse-values.
    for (value, has_flag) in [(json!(true), false), (json!(null), false), (json!(false), true)] {
        assert_eq!(template(json!({"ownerOverrides": value})).ok().contains("--no-owner-overrides"), has_flag);
    }
    template(json!({"watchNamespace": ["a"]})).says(1, &["watchNamespace"]);
    template(json!({"watchNamespaces": []})).says(1, &["clusterWide"]);
}

#[test]
fn the_alerts_fire_when_they_should() {
    let monitored = documents(
        &template(json!({"metrics": {"prometheusRule": {"enabled": true}, "serviceMonitor": {"enabled": true}}})).ok(),
    );
    let of_kind = |kind: &str| monitored.iter().find(|object| object["kind"] == kind).unwrap()["spec"].clone();
    assert_eq!(of_kind("PrometheusRule"), fixture("deploy/chart/alerts.yaml")[0]);
    assert_eq!(of_kind("ServiceMonitor")["endpoints"][0]["port"], of_kind("Service")["ports"][0]["name"]);
    for arguments in ["check rules deploy/chart/alerts.yaml", "test rules tests/cases/alerts.yaml"] {
        run(Command::new("promtool").args(arguments.split(' ')).current_dir(root()), "").ok();
    }
}

#[test]
fn the_tarball_works_anywhere() {
    let dir = tempfile::tempdir().unwrap();
    let tarball = run(script("dist.sh").arg(env!("CARGO_BIN_EXE_fnsmith")).arg(dir.path()), "").ok();
    let listed =
        run(Command::new("tar").args(["-xvf", tarball.trim(), "--strip-components=1"]).current_dir(&dir), "").ok();
    assert_holds(&listed, &["deploy/chart/Chart.yaml", "completions/fnsmith.bash"]);
    assert_notices_are_whole(&dir.path().join("licenses"));
    let unpacked = |arguments: &str| {
        let mut command = Command::new(dir.path().join("fnsmith"));
        command.envs(fnsmith("").get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(command.args(arguments.split(' ')).current_dir(&dir), "").ok()
    };
    assert_holds(&unpacked("render examples/function.yaml"), &["kind: Deployment"]);
    unpacked("plugin new mine");
    assert!(dir.path().join("mine/vendor/wit/plugin.wit").is_file());
}

/// The crates of the host and of the built-ins are there, each with a text for a licence that it may be used under.
fn assert_notices_are_whole(folder: &Path) {
    let notices = documents(&fs::read_to_string(folder.join("crates.yaml")).unwrap()).remove(0);
    let crates = items(&notices["third_party_libraries"]);
    for name in ["wasmtime", "ring", "boa_engine", "cel"] {
        assert!(crates.iter().any(|it| it["package_name"] == name), "{name}");
    }
    let has_text = |license: &Value| {
        let is_standard = |name: &str| folder.join(format!("texts/{name}.txt")).is_file();
        license["text"] != "NOT FOUND" || text(&license["license"]).split(" WITH ").all(is_standard)
    };
    let lacking = crates.iter().filter(|it| !items(&it["licenses"]).iter().any(has_text));
    assert_eq!(lacking.map(|it| text(&it["package_name"])).collect::<Vec<_>>(), [""; 0]);
    assert!(folder.join("rust-standard-library.html").is_file());
}

/// The Dockerfile's last stage, with the binary under test in place of its first.
#[test]
fn the_image_holds_all_that_the_binary_needs() {
    let dir = tempfile::tempdir().unwrap();
    run(script("image-context.sh").arg(env!("CARGO_BIN_EXE_fnsmith")).arg(dir.path().join("context")), "").ok();
    let docs = dir.path().join("context/image/usr/share/doc");
    assert_notices_are_whole(&docs.join("fnsmith/licenses"));
    for file in ["fnsmith/LICENSE", "libc6/copyright", "ca-certificates/copyright"] {
        assert!(docs.join(file).is_file(), "{file}");
    }
    let buildah = |arguments: &str| {
        let mut command = Command::new("buildah");
        command
            .args(["--storage-driver=vfs", "--root"])
            .arg(dir.path().join("store"))
            .arg("--runroot")
            .arg(dir.path().join("run"));
        run(command.args(arguments.split(' ')).env("BUILDAH_ISOLATION", "chroot").current_dir(&dir), "").ok()
    };
    buildah("build --tag fnsmith context");
    let config: Value = serde_json::from_str(&buildah("inspect --type image fnsmith")).unwrap();
    let config = &config["OCIv1"]["config"];
    assert_eq!(config["User"], "65532:65532");
    buildah("from --pull-never --name trial fnsmith");
    assert_holds(&buildah(&format!("run trial {} crds", text(&config["Entrypoint"][0]))), &["functions.openfaas.com"]);
}
