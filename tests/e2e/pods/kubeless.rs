//! Kubeless Functions that run from source.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::sha256;
use serde_json::{Value, json};

use super::{
    installation::{Installation, answering},
    load::{Client, Load},
};
use crate::support::*;

const NAME: &str = "functions.kubeless.io/k";

fn with_checksum(code: &str) -> Value {
    kubeless("k", json!({"function": code, "checksum": format!("sha256:{}", sha256(code.as_bytes()))}))
}

fn zip_of_two_modules() -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("hello.py"), "from helper import run\n").unwrap();
    std::fs::write(dir.path().join("helper.py"), answering("from a zip")).unwrap();
    run(Command::new("python3").args("-m zipfile -c code.zip hello.py helper.py".split(' ')).current_dir(&dir), "")
        .ok();
    std::fs::read(dir.path().join("code.zip")).unwrap()
}

#[test]
fn python_runs_from_text_from_a_zip_and_with_dependencies() {
    let world = Installation::new("kubeless-pods", json!({}));
    let zip = zip_of_two_modules();
    let zipped = json!({"function": BASE64_STANDARD.encode(&zip), "function-content-type": "base64+zip", "checksum": format!("sha256:{}", sha256(&zip))});
    let importing = "import greeting\ndef run(event, context):\n    return greeting.WORD\n";
    world.apply(&[
        kubeless("text", json!({"function": answering("from text")})),
        kubeless("zip", zipped),
        kubeless("deps", json!({"function": importing, "deps": "greeting==1.0"})),
        kubeless("absent", json!({"deps": "absent==1.0"})),
    ]);
    let client = Client::start(&world);
    for (name, answer) in [("text", "from text"), ("zip", "from a zip"), ("deps", "from a dependency")] {
        world.status(&format!("functions.kubeless.io/{name}"), "Applied");
        assert_eq!(client.get(name, "/"), answer);
    }
    assert_holds(&world.status("functions.kubeless.io/absent", "ContainerCrashed"), &["`install` with exit code 1"]);
}

#[test]
fn a_code_edit_fails_no_request_and_old_code_can_start_until_it_is_replaced() {
    let world = Installation::new("code-edit", json!({}));
    world.apply(&[with_checksum(&answering("one"))]);
    world.status(NAME, "Applied");
    let load = Load::start(&world, "k");
    world.apply(&[with_checksum(&answering("two"))]);
    world.status(NAME, "Applied");
    load.settles_on("two");

    world.apply(&[with_checksum("raise SystemExit(4)")]);
    assert_holds(&world.status(NAME, "ContainerCrashed"), &["exit code 4"]);
    load.settles_on("two");
    // As after a drain: the old ReplicaSet must start a pod from its own code.
    world.kubectl("delete pods -l function=k --grace-period 1");
    assert_eq!(Client::start(&world).get("k", "/"), "two");

    world.apply(&[with_checksum(&answering("three"))]);
    world.status(NAME, "Applied");
    eventually(|| world.kubectl("get configmaps -l function=k -o name").lines().count(), |count| *count == 1);
}

#[test]
fn a_cron_trigger_calls_its_function_with_the_whole_payload() {
    let world = Installation::new("cron-pods", json!({"kinds": ["kubeless"]}));
    let remembering = "import json\nposted = []\ndef run(event, context):\n    \
        if event:\n        posted.append(event)\n    return json.dumps(posted)\n";
    world.apply(&[kubeless("k", json!({"function": remembering}))]);
    world.status(NAME, "Applied");
    let client = Client::start(&world);
    assert_eq!(client.get("k", "/"), "[]");

    let payload = json!({"text": "it's \"$(HOME)\" for $$ in a café"});
    // Kubernetes still makes at most one Job a minute, but the first one comes sooner.
    let spec = json!({"function-name": "k", "schedule": "@every 10s", "payload": payload});
    world.apply(&[object("kubeless.io/v1beta1", "CronJobTrigger", "often", json!({"spec": spec}))]);
    world.until("cronjob/trigger-k", |cron_job| cron_job["status"]["lastSuccessfulTime"].is_string());
    let posted: Value = serde_json::from_str(&client.get("k", "/")).unwrap();
    assert_eq!(posted[0], json!({"data": payload, "event-namespace": "cronjobtrigger.kubeless.io"}));
}
