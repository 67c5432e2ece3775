//! Kubeless's init containers, run with the real shells and tools.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::sha256;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::*;

const CODE: &str = "print('it\\'s `here` & $HOME')\n";

/// Mounts the ConfigMap in a new jail, and gives the init containers.
fn mounted(spec: Value) -> (Jail, Value) {
    let (jail, rendered) = (Jail::new(), render(&[kubeless("f", spec)], &[]));
    for (key, content) in rendered[0]["data"].as_object().unwrap() {
        jail.write(&format!("src/{key}"), content.as_str().unwrap());
    }
    (jail, pod(&rendered[1])["initContainers"].clone())
}

/// `/moved` redirects to `/code?a=1&b=[2]`, which has `body`. All else is a 404.
fn serve(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let status = match head[0].split(' ').nth(1).unwrap() {
                "/moved" => "302 Found\r\nLocation: /code?a=1&b=[2]",
                "/code?a=1&b=[2]" => "200 OK",
                _ => "404 Not Found",
            };
            let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    format!("http://{address}")
}

fn archives() -> [Vec<u8>; 2] {
    let jail = Jail::new();
    jail.write("hello.py", CODE);
    jail.write("requirements.txt", "bundled");
    let pack = "python3 -m zipfile -c a.zip hello.py requirements.txt && tar czf a.tgz hello.py requirements.txt";
    run(Command::new("sh").args(["-c", pack]).current_dir(jail.path("")), "").ok();
    ["a.zip", "a.tgz"].map(|name| std::fs::read(jail.path(name)).unwrap())
}

#[test]
fn every_content_type_puts_the_code_in_place() {
    let ([zip, tar], plain) = (archives(), CODE.as_bytes().to_vec());
    for (content_type, function, bytes, deps) in [
        ("text", CODE.into(), &plain, "six"),
        ("base64", BASE64_STANDARD.encode(CODE), &plain, "six"),
        ("base64+zip", BASE64_STANDARD.encode(&zip), &zip, "six"),
        ("base64+compressedtar+deps", BASE64_STANDARD.encode(&tar), &tar, "bundled"),
        ("url+text", serve(plain.clone()) + "/code?a=1&b=[2]", &plain, "six"),
        ("url+zip+deps", serve(zip.clone()) + "/moved", &zip, "bundled"),
    ] {
        for shell in ["sh", "bash"] {
            let checksum = format!("sha256:{}", sha256(bytes));
            let (jail, steps) = mounted(
                json!({"function-content-type": content_type, "function": function, "checksum": checksum, "deps": "six"}),
            );
            jail.run(shell, &steps[0], &[]).ok();
            assert_eq!(
                [jail.read("kubeless/hello.py"), jail.read("kubeless/requirements.txt")],
                [CODE, deps],
                "{content_type}"
            );

            // The install step refuses other dependencies than those of the spec.
            jail.stand_in("bin/pip");
            let installed = jail.run(shell, &steps[1], &[("KUBELESS_DEPS_FILE", "deps")]);
            assert_eq!(
                (installed.code == 0, jail.arguments("pip").contains(&"deps".into())),
                (deps == "six", deps == "six")
            );
        }
    }
}

#[test]
fn an_error_page_or_a_wrong_download_is_not_taken_for_code() {
    let server = serve(CODE.into());
    for (path, checksum) in [("/gone", String::new()), ("/moved", format!("sha256:{}", sha256(b"other")))] {
        let (jail, steps) = mounted(
            json!({"function-content-type": "url", "function": format!("{server}{path}"), "checksum": checksum}),
        );
        assert_ne!(jail.run("sh", &steps[0], &[]).code, 0);
        assert_eq!(jail.read("kubeless/hello.py"), "");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_url_reaches_curl_unchanged(text in awkward_text()) {
        let url = format!("http://code.example/{text}$$x");
        let (jail, steps) = mounted(json!({"function-content-type": "url", "function": url}));
        jail.stand_in("bin/curl");
        jail.write("tmp/func.fromurl", CODE);
        for shell in ["sh", "bash"] {
            jail.run(shell, &steps[0], &[]).ok();
            prop_assert_eq!(jail.arguments("curl").pop(), Some(url.clone()));
        }
    }
}
