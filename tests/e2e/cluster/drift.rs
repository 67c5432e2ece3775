use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

#[test]
fn hand_edits_are_undone_and_named() {
    let world = World::new("drift");
    let _operator = world.operator("");
    let f = function("f", json!({"environment": {"a": "1", "b": "2"}, "constraints": ["disk=ssd"]}));
    world.deploy(&f);
    let address = world.get("svc/f")["spec"]["clusterIP"].clone();
    let in_pod = |pod| json!({"spec": {"template": {"spec": pod}}});
    let at = |path: &str| format!("/spec/template/spec/containers/0/{path}");
    let edits = [
        (
            in_pod(json!({"containers": [{"name": "f", "image": "other"}]})),
            "containers[name=f].image was changed by kubectl-patch (wanted by plugin openfaas)",
        ),
        (
            in_pod(json!({"containers": [{"name": "side", "image": "s"}]})),
            "containers[name=side] was added by kubectl-patch",
        ),
        (
            in_pod(json!({"nodeSelector": {"disk": "hdd"}})),
            "nodeSelector.disk was changed by kubectl-patch (wanted by plugin constraints)",
        ),
        (in_pod(json!({"tolerations": [{"operator": "Exists"}]})), "tolerations was added"),
        (in_pod(json!({"dnsPolicy": "Default"})), "dnsPolicy was added"),
        (
            json!([{"op": "replace", "path": at("livenessProbe"), "value": {"exec": {"command": ["true"]}}}]),
            "livenessProbe.httpGet was removed (wanted by plugin probes)",
        ),
        (json!([{"op": "remove", "path": at("env/0")}]), "env[name=a] was removed"),
        (json!([{"op": "move", "from": at("env/0"), "path": at("env/1")}]), "env was reordered"),
        (
            json!([{"op": "replace", "path": at("env/1"), "value": {"name": "b", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}]),
            "env[name=b].valueFrom",
        ),
    ];
    for (edit, words) in edits {
        world.patch("deploy/f", edit);
        world.event(&["Warning DriftRepaired f:", words]);
        world.converges(&f, &[]);
    }
    world.patch("svc/f", json!([{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]));
    world.kubectl("delete deploy/f");
    world.event(&["Deployment f was deleted"]);
    world.converges(&f, &[]);
    assert_eq!(world.get("svc/f")["spec"]["clusterIP"], address);
}

#[test]
fn restarts_pauses_and_other_controllers_fields_stay() {
    let world = World::new("theirs");
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    world.with_kubelet(|| drop(world.status("f", "Applied")));
    let settled = world.settle();
    world.kubectl("rollout restart deploy/f");
    world.kubectl("rollout pause deploy/f");
    world.kubectl("annotate deploy/f note=mine");
    world.kubectl("set env deploy/f RELOADED=1 --field-manager reloader");
    world.settle();
    assert!(world.writes()[settled..].iter().all(|write| write.contains("/status")), "{:#?}", world.writes());

    world.kubectl("set env deploy/f BY_HAND=1");
    world.deploy(&function("f", json!({"image": "registry.example/echo:2.0"})));
    let deployment = world.get("deploy/f");
    assert_eq!(container(&deployment)["env"], json!([{"name": "RELOADED", "value": "1"}]));
    assert!(deployment["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
    assert_eq!(
        json!([deployment["spec"]["paused"], deployment["metadata"]["annotations"]["note"]]),
        json!([true, "mine"])
    );
}

#[test]
fn drift_can_be_only_reported_and_a_function_suspended() {
    let world = World::new("report");
    let _operator = world.operator("--drift report");
    let image = || container(&world.get("deploy/f"))["image"].clone();
    world.deploy(&function("f", json!({})));
    world.kubectl("set image deploy/f f=hotfix");
    let drifted = world.condition("f", "Drifted", |drifted| drifted["reason"] == "DriftDetected");
    assert_holds(&drifted.to_string(), &["image was changed by kubectl-set"]);
    world.event(&["Warning DriftDetected f:"]);
    assert_eq!(image(), "hotfix");

    world.kubectl("annotate functions.openfaas.com/f fnsmith.dev/suspend=true fnsmith.dev/drift=repair");
    world.apply(&[function("f", json!({"image": "next"}))]);
    world.status("f", "Suspended");
    assert_eq!(image(), "hotfix");
    world.kubectl("annotate functions.openfaas.com/f fnsmith.dev/suspend-");
    world.applied("f");
    world.kubectl("set image deploy/f f=hotfix");
    eventually(image, |image| image == "next");
}

#[test]
fn a_rival_is_named_and_not_fought() {
    let world = World::new("rival");
    let _operator = world.operator("");
    let f = function("f", json!({}));
    world.deploy(&f);
    let (settled, start) = (world.settle(), Instant::now());
    while start.elapsed() < Duration::from_secs(8) {
        world.kubectl("set image deploy/f f=theirs --field-manager old-operator");
    }
    let writes = &world.writes()[settled..];
    assert!(writes.len() <= 25, "{writes:#?}");
    let is_named = || {
        (
            world.kubectl("set image deploy/f f=theirs --field-manager old-operator"),
            world.get("functions.openfaas.com/f")["status"].to_string(),
        )
    };
    eventually(is_named, |(_, status)| status.contains("RivalController") && status.contains("old-operator"));
    world.event(&["Warning RivalController f:", "old-operator"]);
    world.applied("f");
    world.converges(&f, &[]);
}

#[test]
fn replicas_start_at_the_floor_rise_with_it_and_follow_scalers() {
    let world = World::new("replicas");
    let _operator = world.operator("");
    let with_floor = |floor: u32| {
        world.deploy(&function("f", json!({"labels": {"com.openfaas.scale.min": floor.to_string()}})));
        world.get("deploy/f")["spec"]["replicas"].clone()
    };
    assert_eq!([with_floor(3), with_floor(4), with_floor(2)], [3, 4, 4]);
    world.kubectl("scale deploy/f --replicas 1");
    assert_eq!(with_floor(1), 1);
    world.kubectl("scale deploy/f --replicas 0");
    assert_eq!(with_floor(2), 0);

    std::thread::scope(|scope| {
        let edits = scope.spawn(|| {
            (0..20).for_each(|n| world.patch("functions.openfaas.com/f", json!({"spec": {"image": format!("f:{n}")}})))
        });
        for count in [0, 2, 1].into_iter().cycle().take_while(|_| !edits.is_finished()) {
            world.kubectl(&format!("scale deploy/f --replicas {count}"));
            assert_eq!(world.get("deploy/f")["spec"]["replicas"], count);
        }
    });
    world.until("deploy/f", |d| container(d)["image"] == "f:19");
}
