//! Pushing and pulling, against a real registry wherever one can show it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::Path,
    process::Command,
    sync::mpsc,
};

use fnsmith_object::{items, sha256, text};
use serde_json::{Value, json};

use crate::support::*;

/// With an empty cache, and `config` as Docker's. Credential helpers may lie in `dir`.
fn inspect(dir: &Path, reference: &str, config: &Value) -> Output {
    let cache = tempfile::tempdir().unwrap();
    fs::write(dir.join("config.json"), config.to_string()).unwrap();
    let mut command = fnsmith(&format!("plugin inspect {reference}"));
    run(command.env("FNSMITH_CACHE_DIR", cache.path()).env("DOCKER_CONFIG", dir).env("PATH", dir), "")
}

#[test]
fn the_login_is_the_one_that_docker_and_the_kubelet_would_choose() {
    let (registry, dir) = (Registry::start(true), tempfile::tempdir().unwrap());
    let reference = registry.push("team-b/cost", &frozen_module(), "");
    let (right, wrong) = (json!({"username": "user", "password": "secret"}), json!({"username": "a", "password": "b"}));
    let [host, team_a, team_b] = ["", "/team-a", "/team-b"].map(|path| format!("{}{path}", registry.address));
    let with = |config: Value| inspect(dir.path(), &reference, &config);
    with(json!({"auths": {&team_a: right}})).says(2, &["Not authorized"]);
    with(json!({"auths": {&host: wrong, &team_a: wrong, &team_b: right}})).ok();

    // Written by another process, since a file that any thread of ours holds open cannot be run.
    let helper = "#!/bin/sh\nread -r server\necho '{\"Username\": \"user\", \"Secret\": \"secret\"}'\n";
    run(Command::new("install").arg("/dev/stdin").arg(dir.path().join("docker-credential-mine")), helper).ok();
    with(json!({"auths": {&host: wrong}, "credHelpers": {&host: "mine"}, "credsStore": "absent"})).ok();
    with(json!({"auths": {&host: {}}, "credsStore": "mine"})).ok();
    with(json!({"credsStore": "absent"})).says(2, &["docker-credential-absent does not start"]);
}

#[test]
fn an_identity_token_is_traded_for_an_access_token() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let challenge =
        format!("401 Unauthorized\r\nWWW-Authenticate: Bearer realm=\"http://{address}/token\",service=\"s\"");
    let (tell, told) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut request = head.join("\n") + "\n";
            reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            let (status, body) = if request.starts_with("POST /token") {
                ("200 OK", r#"{"access_token":"access"}"#)
            } else {
                (&*challenge, "")
            };
            tell.send(request).unwrap();
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    let config = json!({"auths": {&address: {"auth": "dTo=", "identitytoken": "refresh"}}});
    let output =
        inspect(tempfile::tempdir().unwrap().path(), &format!("oci://{address}/a/b@sha256:{}", sha256(b"")), &config);
    assert!(!output.says(2, &["cannot be pulled"]).stderr.contains("refresh"));
    let requests: Vec<_> = told.try_iter().collect();
    let [.., trade, pull] = &requests[..] else { panic!("{requests:?}") };
    assert_holds(
        trade,
        &["grant_type=refresh_token&refresh_token=refresh", "service=s", "scope=repository%3Aa%2Fb%3Apull"],
    );
    assert_holds(pull, &["GET /v2/a/b/manifests/", "Bearer access"]);
}

#[test]
fn a_private_ca_is_trusted_only_when_it_is_named() {
    let (registry, dir) = (Registry::with_tls(), tempfile::tempdir().unwrap());
    let flag = format!("--registry-ca {}", registry.authority());
    let reference = registry.push("cost", &frozen_module(), &flag);
    inspect(dir.path(), &reference, &json!({})).says(2, &["UnknownIssuer", "--registry-ca"]);
    inspect(dir.path(), &format!("{reference} {flag}"), &json!({})).ok();
    inspect(dir.path(), &format!("{reference} {}", flag.replace(".crt", ".key")), &json!({}))
        .says(2, &["holds no `CERTIFICATE`"]);
}

#[test]
fn what_is_pushed_has_the_wasm_layout_and_can_be_pulled_through_an_index() {
    let (registry, dir) = (Registry::start(false), tempfile::tempdir().unwrap());
    let reference = registry.push("cost", &frozen_module(), "");
    assert_eq!(registry.push("cost", &frozen_module(), ""), reference);
    let digest = reference.rsplit('@').next().unwrap();
    let bytes = registry.get(&format!("cost/manifests/{digest}"));
    let manifest: Value = serde_json::from_str(&bytes).unwrap();
    let config: Value =
        serde_json::from_str(&registry.get(&format!("cost/blobs/{}", text(&manifest["config"]["digest"])))).unwrap();
    assert_eq!((&config["os"], &config["layerDigests"]), (&json!("wasip2"), &json!([manifest["layers"][0]["digest"]])));
    assert!(text(&config["created"]).parse::<jiff::Timestamp>().is_ok());
    assert!(items(&config["component"]["exports"]).contains(&json!("run")), "{config}");
    assert!(items(&config["component"]["imports"]).contains(&json!("fnsmith:plugin/host@1.0.0")), "{config}");

    let through_index = |platform: Value| {
        let entry =
            json!({"mediaType": manifest["mediaType"], "digest": digest, "size": bytes.len(), "platform": platform});
        let index =
            json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [entry]})
                .to_string();
        registry.put_manifest("cost/manifests/all", &index);
        inspect(dir.path(), &reference.replace(digest, &format!("sha256:{}", sha256(index.as_bytes()))), &json!({}))
    };
    assert_holds(&through_index(json!({"os": "wasip2", "architecture": "wasm"})).ok(), &["name: cost-center"]);
    through_index(json!({"os": "linux", "architecture": "amd64"})).says(2, &["no manifest for WebAssembly"]);
}
