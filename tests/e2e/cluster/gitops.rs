//! examples/gitops: its CI job under the CI account, and its health checks on statuses that the operator wrote.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::install::{installed, start_pod};
use crate::support::*;

const CI_ACCOUNT: &str = "system:serviceaccount:fnsmith:fnsmith-ci";

/// Keeps one comment, whose id is 77, and notes the method and path of each write.
const STAND_IN_FOR_GH: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
*--jq*) [ ! -f comment.md ] || echo 77 ;;
*) echo "$4 $2" >>writes && cp "${6#body=@}" comment.md ;;
esac
"#;

fn example(path: &str) -> Vec<Value> {
    fixture(&format!("examples/gitops/{path}"))
}

fn with_every_family() -> World {
    installed("", json!({"kinds": ["openfaas", "kubeless", "function-mesh"]}))
}

/// As kubectl takes it, such as `Function.openfaas.com/echo`.
fn full_name(object: &Value) -> String {
    format!("{}.{}/{}", object.kind(), object.group_kind().group, object.name())
}

/// A copy of the example in `repository/`, beside the stand-in for gh and its records.
struct PullRequest {
    dir: TempDir,
    kubeconfig: String,
}

impl PullRequest {
    fn open(world: &World) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut copy = Command::new("cp");
        copy.arg("-r").arg(root().join("examples/gitops")).arg(dir.path().join("repository"));
        run(&mut copy, "").ok();
        fs::write(dir.path().join("gh"), STAND_IN_FOR_GH).unwrap();
        fs::set_permissions(dir.path().join("gh"), fs::Permissions::from_mode(0o755)).unwrap();
        let admin = fs::read_to_string(world.cluster.kubeconfig()).unwrap();
        Self { dir, kubeconfig: admin.replace("{token:", &format!("{{as: \"{CI_ACCOUNT}\", token:")) }
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.dir.path().join("repository").join(file);
        let before = fs::read_to_string(&path).unwrap();
        assert_holds(&before, &[old]);
        fs::write(path, before.replace(old, new)).unwrap();
    }

    fn job(&self) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_fnsmith")).parent().unwrap();
        let path = format!("{}:{}:{}", self.dir.path().display(), binaries.display(), std::env::var("PATH").unwrap());
        let mut job = Command::new(self.dir.path().join("repository/ci/check.sh"));
        job.env("PATH", path).env("FNSMITH_CACHE_DIR", self.dir.path().join("cache"));
        job.env("GITHUB_REPOSITORY", "team/functions").env("PULL_REQUEST", "5").env("FROM_FORK", "false");
        job.env("CI_KUBECONFIG", &self.kubeconfig);
        job
    }

    /// Runs the job, checks its exit code, and gives the comment.
    #[track_caller]
    fn check(&self, code: i32) -> String {
        run(&mut self.job(), "").says(code, &[]);
        self.recorded("comment.md")
    }

    fn recorded(&self, file: &str) -> String {
        fs::read_to_string(self.dir.path().join(file)).unwrap()
    }
}

#[test]
fn the_job_keeps_one_comment_and_its_account_can_only_make_dry_runs() {
    let world = with_every_family();
    let files = [
        "setup/ci-account.yaml",
        "plugins/rules.yaml",
        "plugins/spot.yaml",
        "stand-ins/secrets.yaml",
        "functions/echo.yaml",
        "functions/resize.yaml",
    ];
    world.cluster.kubectl("apply -f -", &stream(&files.map(example).concat())).ok();
    // These are not in the repository, but its plugins reach them too.
    world.apply(&fixture("examples/kubeless-triggers.yaml"));
    world.apply(&[pipeline()]);
    let _operator = start_pod(&world);
    world.with_kubelet(|| {
        let others = ["functions.kubeless.io/report", "httptriggers/report", "cronjobtriggers/report"];
        for what in ["echo", "resize", "functionmeshes/orders"].into_iter().chain(others) {
            world.condition(what, "Ready", |ready| ready["status"] == "True");
        }
    });
    let request = PullRequest::open(&world);

    let unchanged = request.check(0);
    assert!(unchanged.starts_with("<!-- fnsmith diff -->\n") && !unchanged.contains("tolerations"), "{unchanged}");

    request.edit("plugins/spot.yaml", "key: spot", "key: cheap");
    assert_holds(&request.check(1), &["fnsmith plugin test failed", "cheap"]);
    request.edit("tests/spot/expected.yaml", "key: spot", "key: cheap");
    assert_holds(&request.check(0), &["tolerations", "cheap", "resize", "CronJob", "StatefulSet"]);

    request.edit("functions/echo.yaml", "echo:1.0", "echo:latest");
    assert_holds(&request.check(1), &["fnsmith render failed", "fnsmith diff failed", "pin the image"]);
    request.edit("functions/echo.yaml", "echo:latest", "echo:1.0");

    // Only the cluster knows that this name is taken.
    world.kubectl("create service clusterip taken --tcp 80");
    request.edit("functions/echo.yaml", "  name: echo", "  name: taken");
    let refused = request.check(1);
    assert_holds(&refused, &["fnsmith diff failed", "ResourceExists"]);
    assert!(!refused.contains("fnsmith render failed"), "{refused}");

    run(request.job().env("FROM_FORK", "true").env("CI_KUBECONFIG", ""), "").ok();
    let (first, later) =
        ("POST repos/team/functions/issues/5/comments\n", "PATCH repos/team/functions/issues/comments/77\n");
    assert_eq!(request.recorded("writes"), format!("{first}{}", later.repeat(4)));

    // `diff` goes on without any Secret, and must lack no other right.
    let audit = world.cluster.audit(CI_ACCOUNT);
    let forbidden = audit.iter().filter(|event| event["responseStatus"]["code"] == 403);
    let lacking: Vec<_> =
        forbidden.map(|event| text(&event["requestURI"])).filter(|uri| !uri.contains("/secrets/")).collect();
    assert!(!audit.is_empty() && lacking.is_empty(), "{lacking:#?}");

    let as_ci = |arguments: &str| world.try_kubectl(&format!("{arguments} --as {CI_ACCOUNT}"), "");
    as_ci("run own --image own").says(1, &["may only make dry runs"]);
    as_ci("set image deploy/echo echo=own").says(1, &["may only make dry runs"]);
    as_ci("get secret storage").says(1, &["forbidden"]);
}

fn as_lua(value: &Value) -> String {
    let entries: Vec<_> = match value {
        Value::Null => return "nil".into(),
        Value::Array(list) => list.iter().map(as_lua).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| format!("[{}] = {}", json!(key), as_lua(value))).collect(),
        scalar => return scalar.to_string(),
    };
    format!("{{{}}}", entries.join(", "))
}

/// Argo CD gives a script no string library, so it gets none here.
fn by_argo_cd(subject: &Value) -> String {
    let patch = example("setup/argocd-health.yaml").remove(0);
    let key = format!("resource.customizations.health.{}_{}", subject.group_kind().group, subject.kind());
    let (script, subject) = (patch["data"][key.as_str()].as_str().unwrap(), as_lua(subject));
    let program = format!(
        "local function check()\n{script}\nend
        debug.setmetatable('', nil)
        setfenv(check, {{obj = {subject}, pairs = pairs}})
        io.write(check().status)"
    );
    run(Command::new("lua5.1").arg("-"), program).ok()
}

/// Takes Flux's steps, with fnsmith's CEL. That shows a plugin no status, so a Namespace carries it.
fn by_flux(subject: &Value) -> &'static str {
    // With no status at all, Flux cannot evaluate the expressions, and goes on waiting too.
    if subject.observed_generation() != subject.generation() {
        return "InProgress";
    }
    let kustomization = example("setup/flux.yaml").pop().unwrap();
    let is_for_subject =
        |check: &&Value| check.api_version() == subject.api_version() && check.kind() == subject.kind();
    let check = items(&kustomization.spec()["healthCheckExprs"]).iter().find(is_for_subject).unwrap();
    let rules = ["failed", "current"].map(|name| {
        let expression = format!("[namespaceObject.spec.carried].all(status, {})", text(&check[name]));
        json!({"name": name, "expression": expression})
    });
    let policy = plugin("flux", json!({"module": "builtin:policy", "config": {"rules": rules}}));
    let carrier = object("v1", "Namespace", "openfaas-fn", json!({"spec": {"carried": subject.status()}}));
    let output = offline("render --diagnostics json", &[function("f", json!({})), carrier], &[policy]);
    let findings: Vec<Value> = output.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(findings.iter().all(|finding| finding["reason"] == "PolicyDenied"), "{findings:?}");
    let is_true = |name: &str| findings.iter().all(|finding| finding["rule"] != name);
    if is_true("failed") {
        "Failed"
    } else if is_true("current") {
        "Current"
    } else {
        "InProgress"
    }
}

/// What Argo CD and Flux should each make of an object.
type Health = (&'static str, &'static str);

const PROGRESSING: Health = ("Progressing", "InProgress");
const HEALTHY: Health = ("Healthy", "Current");
const DEGRADED: Health = ("Degraded", "Failed");

#[track_caller]
fn assert_health(subject: &Value, expected: Health) {
    assert_eq!((by_argo_cd(subject).as_str(), by_flux(subject)), expected, "{subject:#}");
}

/// Waits until the status is about the present spec and has `condition` with `status`, and gives the object.
#[track_caller]
fn once(world: &World, subject: &Value, condition: &str, status: &str) -> Value {
    world.until(&full_name(subject), |live| {
        let holds = live.condition(condition).is_some_and(|found| found["status"] == status);
        holds && live.observed_generation() == live.generation()
    })
}

/// Upstream's CRD drops the `conditions` of a FunctionMesh.
fn as_upstream_keeps(mesh: Value) -> Value {
    merged(mesh, json!({"status": {"conditions": null}}))
}

/// One object of each kind, with a change to its spec that gets it refused.
fn of_every_kind() -> Vec<(Value, Value)> {
    let [report, http, cron]: [Value; 3] = fixture("examples/kubeless-triggers.yaml").try_into().unwrap();
    let alone = |kind: &str, list: &str| {
        let spec = merged(pipeline()["spec"][list][0].clone(), json!({"name": null}));
        object("compute.functionmesh.io/v1alpha1", kind, "alone", json!({"spec": spec}))
    };
    vec![
        (function("f", json!({})), json!({"limits": {"memory": "lots"}})),
        (report, json!({"runtime": "cobol"})),
        (http, json!({"host-name": "192.0.2.1"})),
        (cron, json!({"schedule": "never"})),
        (mesh("m", json!({})), json!({"className": ""})),
        (alone("Source", "sources"), json!({"className": ""})),
        (alone("Sink", "sinks"), json!({"className": ""})),
        (pipeline(), json!({"sources": null, "functions": null, "sinks": null})),
    ]
}

#[test]
fn the_health_checks_follow_every_kind_through_its_states() {
    let world = with_every_family();
    let _operator = start_pod(&world);
    let cases = of_every_kind();
    let subjects: Vec<_> = cases.iter().map(|(subject, _)| subject).collect();
    let names = subjects.iter().map(|subject| full_name(subject)).collect::<Vec<_>>().join(" ");
    // The answer to a write shows the object before the operator has seen it.
    let write = |arguments: &str, input: Value| -> Value {
        serde_json::from_str(&world.try_kubectl(&format!("{arguments} -o json"), &input.to_string()).ok()).unwrap()
    };
    let patch_spec = |subject: &Value, change: &Value| {
        write(&format!("patch {} --type merge --patch-file /dev/stdin", full_name(subject)), json!({"spec": change}))
    };

    for &subject in &subjects {
        let created = write("create -f -", subject.clone());
        assert_health(&created, PROGRESSING);
        // OpenFaaS's own CRD gives the status no default.
        assert_eq!(by_argo_cd(&merged(created, json!({"status": null}))), "Progressing");
    }
    // A trigger has no pods to wait for.
    for subject in subjects.iter().filter(|subject| !subject.kind().ends_with("Trigger")) {
        assert_health(&once(&world, subject, "Ready", "Unknown"), PROGRESSING);
    }
    assert_health(&as_upstream_keeps(once(&world, &pipeline(), "Ready", "Unknown")), PROGRESSING);

    world.with_kubelet(|| {
        for subject in &subjects {
            assert_health(&once(&world, subject, "Ready", "True"), HEALTHY);
        }
    });
    assert_health(&as_upstream_keeps(once(&world, &pipeline(), "Ready", "True")), HEALTHY);

    world.kubectl("scale deploy/f deploy/report --replicas 0");
    for subject in subjects.iter().filter(|subject| ["Function", "Source", "Sink"].contains(&subject.kind())) {
        if subject.group_kind().group == "compute.functionmesh.io" {
            patch_spec(subject, &json!({"replicas": 0}));
        }
        world.condition(&full_name(subject), "Ready", |ready| ready.to_string().contains("\"Idle\""));
        assert_health(&once(&world, subject, "Ready", "True"), HEALTHY);
    }

    world.kubectl(&format!("annotate {names} fnsmith.dev/suspend=test"));
    for subject in &subjects {
        assert_health(&once(&world, subject, "Suspended", "True"), ("Suspended", "Current"));
    }
    for (subject, change) in &cases {
        // Its status is still that of the earlier spec, which was ready.
        assert_health(&patch_spec(subject, change), PROGRESSING);
        assert_health(&once(&world, subject, "Ready", "False"), ("Suspended", "InProgress"));
    }

    world.kubectl(&format!("annotate {names} fnsmith.dev/suspend-"));
    for subject in &subjects {
        assert_health(&once(&world, subject, "Stalled", "True"), DEGRADED);
    }
    assert_health(&as_upstream_keeps(once(&world, &pipeline(), "Stalled", "True")), DEGRADED);
}
