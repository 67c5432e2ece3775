//! A CronJobTrigger's CronJob.

use std::process::Command;

use fnsmith_sdk::{Value, json, pod_template, testing::Output};

use super::{
    trigger::{places, test},
    with_pod,
};
use crate::{Kubeless, text};

fn render(trigger: Value, function: Value) -> Output {
    test("CronJobTrigger", trigger, function).run::<Kubeless>()
}

/// The arguments that a shell gives to curl. A function of that name stands in for it.
fn curl_arguments(output: &Output) -> Vec<String> {
    let container = output.container();
    let command = text(&container["args"][0]);
    assert!(!command.contains("$(") && !command.contains("$$"), "the kubelet would change {command}");
    let script = format!("curl() {{ printf '%s\\0' \"$@\"; }}; {command}");
    let printed = Command::new("sh").args(["-c", &script]).env("POD_UID", "uid-1").output().unwrap().stdout;
    String::from_utf8(printed).unwrap().split_terminator('\0').map(String::from).collect()
}

fn values_of(arguments: &[String], flag: &str) -> Vec<String> {
    arguments.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].clone()).collect()
}

#[test]
fn the_cron_job_has_kubelesss_name_and_limits_and_calls_once() {
    let output = render(json!({}), json!({}));
    let (cron_job, spec) = (&output.resources[0], &output.resources[0]["spec"]);
    assert_eq!(json!([cron_job["apiVersion"], cron_job["metadata"]["name"]]), json!(["batch/v1", "trigger-f"]));
    let job = &spec["jobTemplate"]["spec"];
    assert_eq!(
        json!([spec["schedule"], spec["successfulJobsHistoryLimit"], spec["failedJobsHistoryLimit"]]),
        json!(["* * * * *", 3, 1])
    );
    assert_eq!(
        json!([job["activeDeadlineSeconds"], job["backoffLimit"], output.pod_spec()["restartPolicy"]]),
        json!([180, 0, "Never"])
    );
    assert_eq!(
        output.container()["resources"],
        json!({"limits": {"cpu": "100m", "memory": "64Mi"}, "requests": {"cpu": "10m", "memory": "16Mi"}})
    );
    assert!(output.diagnostics.is_empty());
}

#[test]
fn the_pod_is_restricted_and_runs_the_provision_image() {
    let data = json!({"provision-image": "mine", "provision-image-secret": "pull", "builder-image-secret": "pull"});
    let metadata = json!({"name": "kubeless-config", "namespace": "kubeless"});
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    let output = test("CronJobTrigger", json!({}), json!({})).object(settings).run::<Kubeless>();
    let (pod, container) = (output.pod_spec(), output.container());
    assert_eq!(json!([container["image"], pod["imagePullSecrets"]]), json!(["mine", [{"name": "pull"}]]));
    assert_eq!(
        pod["securityContext"],
        json!({"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    assert_eq!(
        container["securityContext"],
        json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": true})
    );
}

#[test]
fn curl_sends_the_event_headers_and_fails_on_an_http_error() {
    let arguments = curl_arguments(&render(json!({}), json!({})));
    assert!(arguments.contains(&"--fail".into()) && values_of(&arguments, "--data-binary").is_empty());
    let mut headers = values_of(&arguments, "--header");
    headers[1] = headers[1].replace(|c: char| c.is_ascii_digit(), "0");
    let expected = [
        "Event-Id: uid-1",
        "Event-Time: 0000-00-00 00:00:00+00:00",
        "Event-Namespace: cronjobtrigger.kubeless.io",
        "Event-Type: application/json",
        "Content-Type: application/json",
    ];
    assert_eq!(headers, expected);
}

#[test]
fn any_payload_reaches_curl_as_its_json() {
    let awkward = json!({"name": "", "text": "it's $(POD_UID) $$ $HOME `echo x` \"\\ \n\0 é"});
    for payload in [awkward, json!("@file"), json!([1, null]), json!(false), json!(0), json!(""), json!({})] {
        let output = render(json!({"spec": {"payload": payload}}), json!({}));
        assert_eq!(values_of(&curl_arguments(&output), "--data-binary"), [payload.to_string()]);
    }
    assert_eq!(places(&render(json!({"spec": {"payload": "x".repeat(131_072)}}), json!({}))), ["spec.payload"]);
}

#[test]
fn the_url_has_the_port_that_the_services_name_leads_to() {
    let ports = json!([{"port": 80, "targetPort": 9000}]);
    for (service, port) in
        [(json!({}), 8080), (json!({"ports": ports}), 80), (json!({"ports": ports, "clusterIP": "None"}), 9000)]
    {
        let arguments = curl_arguments(&render(json!({}), json!({"spec": {"service": service}})));
        assert_eq!(values_of(&arguments, "--url"), [format!("http://f.ns.svc:{port}")]);
    }
}

#[test]
fn the_deadline_is_the_functions_timeout() {
    let mut spec = with_pod(json!({"containers": [{"env": [{"name": "FUNC_TIMEOUT", "value": "900"}]}]}));
    for (timeout, expected) in [("", Some(900)), ("30", Some(30)), ("30s", None), ("0", None)] {
        spec["timeout"] = json!(timeout);
        let output = render(json!({}), json!({"spec": spec}));
        let job = output.resources.first().map(|cron_job| &cron_job["spec"]["jobTemplate"]["spec"]);
        assert_eq!(job.and_then(|job| job["activeDeadlineSeconds"].as_i64()), expected);
        assert_eq!(output.errors().concat().contains("spec.timeout"), expected.is_none());
    }
}

#[test]
fn the_pod_is_neither_selected_nor_scraped() {
    let trigger =
        json!({"metadata": {"labels": {"team": "b"}, "annotations": {"mine": "x", "prometheus.io/scrape": "true"}}});
    let function = json!({
        "metadata": {"labels": {"function": "f", "app": "shop", "team": "a"}},
        "spec": {"service": {"selector": {"app": "shop"}}},
    });
    let output = render(trigger, function);
    assert_eq!(
        output.resources[0]["metadata"]["labels"],
        json!({"app": "shop", "created-by": "kubeless", "function": "f", "team": "b"})
    );
    assert_eq!(
        pod_template(&output.resources[0]).unwrap()["metadata"],
        json!({"labels": {"team": "b", "kubeless.fnsmith.dev/cronjob": "trigger-f"}, "annotations": {"mine": "x"}})
    );
    assert_eq!(places(&output), [r#"metadata.annotations["prometheus.io/scrape"]"#]);
}

#[test]
fn an_edit_of_the_code_leaves_the_cron_job_as_it_is() {
    let edited = json!({"metadata": {"annotations": {"hash": "2"}}, "spec": {"function": "other", "deps": "six"}});
    assert_eq!(render(json!({}), edited).resources, render(json!({}), json!({})).resources);
}

#[test]
fn the_annotation_gives_another_name_of_at_most_52_characters() {
    let named = |function: &str, name: &str| {
        let metadata = json!({"annotations": {"kubeless.io/cronjob-name": name}});
        render(
            json!({"metadata": metadata, "spec": {"function-name": function}}),
            json!({"metadata": {"name": function}}),
        )
    };
    let long = "f".repeat(45);
    assert!(named(&long[1..], "").diagnostics.is_empty());
    assert!(named(&long, "").errors()[0].ends_with("in the trigger's annotation kubeless.io/cronjob-name"));
    assert_eq!(named(&long, "nightly").resources[0]["metadata"]["name"], "nightly");
    for name in ["Nightly", &"n".repeat(53)] {
        assert_eq!(places(&named("f", name)), [r#"metadata.annotations["kubeless.io/cronjob-name"]"#]);
    }
}

#[test]
fn a_schedule_is_refused_only_if_the_server_would_refuse_it() {
    let errors = |schedule: &str| render(json!({"spec": {"schedule": schedule}}), json!({})).errors().concat();
    for schedule in [
        "*/5 0-23/2 1,15 JAN-dec mon-FRI",
        " 59\t23  31 12 6 ",
        "5/90 ? ? * sun",
        "*-5 +1 01,,2, , *",
        "@midnight",
        "@every 1h30.5m",
        "@every .5h",
        "@every 0",
    ] {
        assert_eq!(errors(schedule), "", "{schedule}");
    }
    for (schedule, words) in [
        ("", "is required"),
        ("0 * * * * *", "needs 5 fields, and has 6"),
        ("60 * * * *", "has `60` for the minute; use `*`, 0 to 59"),
        ("* 22-2 * * *", "has `22-2` for the hour"),
        ("* * 0 * *", "has `0` for the day of the month"),
        ("* * L * *", "has `L` for the day of the month"),
        ("* * * january *", "has `january` for the month"),
        ("* * * * 1,7", "has `7` for the day of the week; use `*`, 0 to 6 or sun to sat"),
        ("*/0 * * * *", "has `*/0`"),
        ("*/2/2 * * * *", "has `*/2/2`"),
        ("1-2-3 * * * *", "has `1-2-3`"),
        ("CRON_TZ=UTC 0 * * * *", "names a time zone"),
        ("@reboot", "is no known schedule"),
        ("@every 1d", "has no valid interval"),
        ("@every 5", "has no valid interval"),
    ] {
        let found = errors(schedule);
        assert!(found.starts_with("spec.schedule: ") && found.contains(words), "{schedule}: {found}");
    }
}
