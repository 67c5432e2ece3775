//! Kubeless, Function Mesh and OpenShift.

use serde_json::{Value, json};

use crate::support::*;

const MESH: &str = "functions.compute.functionmesh.io";

fn autoscaled(name: &str) -> Value {
    let metrics = json!([{"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 70}}]);
    let scaling = json!({"maxReplicas": 3, "metrics": metrics, "scaleTargetRef": {"apiVersion": "apps/v1beta1", "kind": "Deployment", "name": name}});
    kubeless(name, json!({"deps": "six", "horizontalPodAutoscaler": {"metadata": {"name": "scaler"}, "spec": scaling}}))
}

#[test]
fn one_operator_serves_a_function_of_each_kind() {
    let world = World::for_kubeless("kinds");
    let _operator = world.operator("");
    let sidecar = json!({"sidecars": [{"name": "side", "image": "s"}]});
    let functions = [
        function("o", json!({})),
        autoscaled("k"),
        mesh("m", json!({"replicas": 1, "maxReplicas": 5, "pod": sidecar})),
    ];
    world.apply(&functions);
    world.applied("o");
    world.applied("functions.kubeless.io/k");
    world.with_kubelet(|| {
        world.kubectl(&format!("scale {MESH}/m --replicas 2"));
        world.until(&format!("{MESH}/m"), |m| {
            m["status"]["replicas"] == 2 && m["status"]["conditions"]["StatefulSet"]["status"] == "True"
        });
        world.kubectl("wait --for condition=Healthy functions.kubeless.io/k --timeout 120s");
    });
    let scale = world.get(&format!("{MESH}/m --subresource scale"));
    assert_eq!(
        world
            .kubectl(&format!("get pods -o name -l {}", scale["status"]["selector"].as_str().unwrap()))
            .lines()
            .count(),
        2
    );

    world.kubectl("scale deploy/k --replicas 3");
    world.kubectl("scale sts/m-function --replicas 0");
    world.kubectl("set image sts/m-function pulsar-function=other");
    world.kubectl("set env deploy/k EXTRA=1");
    let code =
        format!("configmap/{}", pod(&world.get("deploy/k"))["volumes"][1]["configMap"]["name"].as_str().unwrap());
    world.patch(&code, json!({"data": {"hello.py": "tampered"}}));
    world.until("sts/m-function", |set| set["spec"]["replicas"] == 2);
    world.until(&code, |code| code["data"]["hello.py"] == functions[1]["spec"]["function"]);
    functions.iter().for_each(|function| world.converges(function, &[]));
    assert_eq!(world.get("deploy/k")["spec"]["replicas"], 3);

    world.install(&object("v1", "ConfigMap", "kubeless-config", json!({"data": {"provision-image": "mine"}})));
    world.until("deploy/k", |k| pod(k)["initContainers"][0]["image"] == "mine");
    world.apply(&[kubeless("k", json!({"deployment": {"spec": {"replicas": 2}}})), mesh("m", json!({"replicas": 0}))]);
    world.until("hpa", |scalers| scalers["items"] == json!([]));
    assert_eq!([&world.get("deploy/k")["spec"]["replicas"], &world.get("sts/m-function")["spec"]["replicas"]], [2, 0]);

    world.apply(&[mesh("m", json!({"windowConfig": {"windowLengthCount": 0}}))]);
    world.until(&format!("{MESH}/m"), |m| m["status"]["conditions"]["Stalled"]["condition"] == "InvalidFunction");
    world.event(&["Warning InvalidFunction m:", "windowConfig"]);
    world.apply(&[mesh("n", json!({"pod": {"serviceAccountName": "absent"}}))]);
    world.event(&["Warning PodsNotCreated n:", "absent"]);
    assert_holds(
        &world.diff("", &[mesh("n", json!({"image": "next"}))]).says(1, &[]).stdout,
        &["StatefulSet n-function", "1 restart pods"],
    );
}

#[test]
fn old_installations_keep_their_selectors_and_lose_their_finalizers() {
    let world = World::for_kubeless("heirs");
    let marked = |function: Value, finalizer: &str| {
        merged(
            function,
            json!({"metadata": {"namespace": "heirs", "labels": {"team": "a"}, "finalizers": [finalizer]}}),
        )
    };
    let functions = [
        marked(kubeless("k", json!({})), "kubeless.io/function"),
        marked(mesh("m", json!({})), "cleanup.subscription.finalizer"),
    ];
    world.apply(&functions);
    let selectors =
        [json!({"created-by": "kubeless", "function": "k", "team": "a"}), json!({"app": "function-mesh", "name": "m"})];
    let names = ["functions.kubeless.io/k".into(), format!("{MESH}/m")];
    for ((function, selector), name) in functions.iter().zip(&selectors).zip(&names) {
        let mut children = render(std::slice::from_ref(function), &[]);
        children.iter_mut().find(|child| pod(child).is_object()).unwrap()["spec"]["selector"]["matchLabels"] =
            selector.clone();
        world.as_predecessor(name, &children);
    }
    let _operator = world.operator("");
    for ((name, workload), selector) in names.iter().zip(["deploy/k", "sts/m-function"]).zip(selectors) {
        world.until(name, |function| function["metadata"]["finalizers"].is_null());
        let live = world.get(workload);
        assert_eq!(
            (&live["spec"]["selector"]["matchLabels"], &live["metadata"]["ownerReferences"][0]["controller"]),
            (&selector, &json!(true))
        );
    }
}

#[test]
fn transforms_fit_every_kind_and_the_server_admits_the_pods() {
    let world = World::new("all-kinds");
    world.kubectl("label namespace all-kinds pod-security.kubernetes.io/enforce=restricted");
    world.until("serviceaccount/default", Value::is_object);
    let side = json!([{"name": "side", "image": "registry.example/side"}]);
    let functions = [
        function("o", json!({})),
        kubeless(
            "k",
            json!({"deps": "six", "deployment": {"spec": {"template": {"spec": {"containers": [{"name": ""}, side[0]]}}}}}),
        ),
        mesh("m", json!({"pod": {"sidecars": side}})),
    ];
    let common = [
        patch_plugin("tty", json!([{"container": {"tty": true}}])),
        plugin(
            "credentials",
            json!({"replaces": "pull-secrets", "config": {"registries": {"registry.example": ["login"]}}}),
        ),
        plugin(
            "rules",
            json!({"module": "builtin:policy", "config": {"rules": [{"name": "r", "expression": "containers.exists(c, has(c.tty))"}]}}),
        ),
    ];
    for (module, config) in [("hardening", json!({})), ("openshift", json!({"route": true}))] {
        let rendered = render(
            &functions,
            &[&common[..], &[plugin("fit", json!({"module": format!("builtin:{module}"), "config": config}))]].concat(),
        );
        let pods: Vec<_> = rendered.iter().map(pod).filter(|pod| pod.is_object()).collect();
        for (pod, own) in pods.iter().zip(["o", "k", "pulsar-function"]) {
            world
                .try_kubectl(
                    "create --dry-run=server -f -",
                    &object("v1", "Pod", "p", json!({"spec": pod})).to_string(),
                )
                .ok();
            let marked: Vec<_> =
                pod["containers"].as_array().unwrap().iter().filter(|container| container["tty"] == true).collect();
            assert_eq!(
                json!([marked.len(), marked[0]["name"], pod["imagePullSecrets"]]),
                json!([1, own, [{"name": "login"}]])
            );
            assert_eq!(["runAsUser", "fsGroup"].iter().any(|id| pod.to_string().contains(id)), module == "hardening");
        }
        let routes: Vec<_> = rendered
            .iter()
            .filter(|resource| resource["kind"] == "Route")
            .map(|route| &route["spec"]["port"]["targetPort"])
            .collect();
        assert_eq!(
            (pods.len(), json!(routes)),
            (3, if module == "openshift" { json!(["http", "http-function-port", "http-metrics"]) } else { json!([]) })
        );
    }
    assert_holds(&offline("render --explain", &functions, &common).ok(), &["kubeless │", "function-mesh │", "tty │"]);
}

#[test]
fn kubeless_code_is_kept_for_as_long_as_it_has_pods() {
    let world = World::for_kubeless("old-code");
    let revision = |code: &str| kubeless("k", json!({"function": code}));
    let stored = || {
        world.kubectl("get configmaps -l function=k --sort-by .data.hello\\.py -o jsonpath={.items[*].data.hello\\.py}")
    };
    let operator = world.operator("");
    world.apply(&[revision("one")]);
    world.with_kubelet(|| drop(world.status("functions.kubeless.io/k", "Applied")));

    world.apply(&[revision("two")]);
    world.status("functions.kubeless.io/k", "Progressing");
    let writes = world.settle();
    drop(operator);
    let _operator = world.operator("");
    assert_eq!((world.settle(), stored()), (writes, "one two".into()));
    assert_holds(&world.diff("", &[]).ok(), &["0 change"]);

    world.with_kubelet(|| drop(eventually(stored, |stored| stored == "two")));
    world.event(&["Normal Pruned k:", "ConfigMap"]);
}
