//! The cluster with its images, and one installation of the chart for each test.

use std::{
    ops::Deref,
    process::Command,
    sync::{Arc, LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use serde_json::{Value, json};

use crate::support::*;

pub(super) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run these tests with `make test-pods`"))
}

/// With the images pushed, the CRDs installed and a runtime table that names our own Python image.
static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
    let cluster = Cluster::existing(&setting("FNSMITH_TEST_KUBECONFIG"));
    let binary = env!("CARGO_BIN_EXE_fnsmith");
    let previous = std::env::var("FNSMITH_TEST_PREVIOUS_BINARY").unwrap_or(binary.into());
    let mut push = Command::new(root().join("tests/e2e/pods/images/push.sh"));
    push.args([&setting("FNSMITH_TEST_REGISTRY"), &setting("FNSMITH_TEST_PYTHON"), binary, &previous]);
    run(push.current_dir(root()), "").ok();

    let images = json!([
        {"phase": "installation", "image": RUNTIME, "command": "python -m pip install --prefix=$KUBELESS_INSTALL_VOLUME -r $KUBELESS_DEPS_FILE"},
        {"phase": "runtime", "image": RUNTIME, "env": {"PYTHONPATH": "$(KUBELESS_INSTALL_VOLUME)/lib/python3.8/site-packages:$(KUBELESS_INSTALL_VOLUME)"}},
    ]);
    let table = json!([{"ID": "python", "depName": "requirements.txt", "fileNameSuffix": ".py", "versions": [{"version": "3.8", "images": images}]}]);
    let settings = json!({"metadata": {"namespace": "kubeless"}, "data": {"provision-image": RUNTIME, "runtime-images": table.to_string()}});
    let shared = [
        object("v1", "Namespace", "kubeless", json!({})),
        object("v1", "Namespace", "openfaas", json!({})),
        object("v1", "ConfigMap", "kubeless-config", settings),
    ];
    let crds = run(&mut fnsmith("crds openfaas kubeless function-mesh"), "").ok();
    cluster.kubectl("apply --server-side -f -", &(crds + &stream(&shared))).ok();
    cluster.await_definitions();
    cluster
});

/// It has a shell, curl and Python too.
pub(super) const RUNTIME: &str = "registry.test/runtime:1";

/// An OpenFaaS Function that answers `/` with `1`.
pub(super) fn openfaas(name: &str, spec: Value) -> Value {
    function(name, merged(json!({"image": "registry.test/function:1"}), spec))
}

/// Kubeless code that answers with `text`.
pub(super) fn answering(text: &str) -> String {
    format!("def run(event, context):\n    return {text:?}\n")
}

/// A test's right to run pods. Most tests share the node, but JVMs that start would starve the others' pods.
#[allow(dead_code, reason = "a guard is held, and never read")]
pub(super) enum Turn {
    Shared(RwLockReadGuard<'static, ()>),
    Alone(RwLockWriteGuard<'static, ()>),
}

/// It guards no data, so a test that fails while it holds this spoils nothing.
static TURNS: RwLock<()> = RwLock::new(());

impl Turn {
    fn shared() -> Self {
        Self::Shared(TURNS.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn alone() -> Self {
        Self::Alone(TURNS.write().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A namespace for Functions, and one for an operator that serves only that.
pub(super) struct Installation {
    world: World,
    _turn: Turn,
}

impl Installation {
    /// The namespaces, with no operator yet.
    pub(super) fn prepare(name: &str) -> Self {
        Self::prepare_in(Turn::shared(), name)
    }

    pub(super) fn prepare_in(turn: Turn, name: &str) -> Self {
        let home = format!("{name}-home");
        let user = format!("system:serviceaccount:{home}:fnsmith");
        let world = World { cluster: CLUSTER.clone(), namespace: name.into(), home, user, proxy: None };
        for namespace in [&world.namespace, &world.home] {
            world.kubectl(&format!("create namespace {namespace}"));
        }
        world.kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", world.home));
        world.until("serviceaccount/default", Value::is_object);
        Self { world, _turn: turn }
    }

    pub(super) fn new(name: &str, values: Value) -> Self {
        let installation = Self::prepare(name);
        installation.run_operator(values);
        installation
    }

    /// Installs or upgrades the chart, and waits for the operator's pods.
    pub(super) fn run_operator(&self, values: Value) {
        // On a busy node, the default probes would end a container before Python has started.
        let patient = json!({"liveness": {"failureThreshold": 30}, "readiness": {"timeoutSeconds": 5}});
        let usual = json!({
            "plugins": {"patient-probes": {"replaces": "probes", "config": patient}},
            "image": {"repository": "registry.test/fnsmith", "tag": "current"},
            "replicas": 1,
            "kinds": ["openfaas", "kubeless", "function-mesh"],
            "watchNamespaces": [self.namespace],
            "resources": {"requests": {"cpu": "10m"}},
        });
        let arguments = format!("upgrade --install fnsmith deploy/chart -n {} --wait --timeout 5m -f -", self.home);
        run(&mut self.helm(&arguments), merged(usual, values).to_string()).ok();
    }

    pub(super) fn helm(&self, arguments: &str) -> Command {
        let mut helm = tool("helm");
        helm.args(arguments.split(' ')).current_dir(root()).env("KUBECONFIG", self.cluster.kubeconfig());
        helm
    }

    pub(super) fn doctor(&self, function: &str) -> Output {
        let arguments = format!("doctor {function} -n {} --operator-namespace {}", self.namespace, self.home);
        run(&mut self.fnsmith(&arguments), "")
    }

    /// The uids of the pods with these labels that are not going away.
    pub(super) fn pods(&self, selector: &str) -> Vec<String> {
        let pods = self.get(&format!("pods -l {selector}"));
        let staying =
            pods["items"].as_array().unwrap().iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        staying.map(|pod| pod["metadata"]["uid"].to_string()).collect()
    }
}

impl Deref for Installation {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = format!("logs -n {} deploy/fnsmith --tail 30", self.home);
            for question in ["get pods", "events --types Warning", &log] {
                eprintln!("$ kubectl {question}\n{}", self.try_kubectl(question, "").stdout);
            }
        }
        // The node is small, so later tests need the room.
        self.try_kubectl(&format!("delete namespace {} {} --wait=false", self.namespace, self.home), "");
    }
}
