//! Misbehaves as its config says, for the containment tests.

use std::hint::black_box;

use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Step, json};

#[derive(schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
struct Config {
    act: String,
}

struct Hostile;

fn descend(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(descend(depth + 1)) ^ depth }
}

impl Plugin for Hostile {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("hostile", "1.0.0")
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let object =
            |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}});
        let seen = |what: String| Err(Diagnostic::error(what));
        match config.act.as_str() {
            "loop" => while black_box(true) {},
            "dawdle" => {
                let rounds =
                    step.function["metadata"]["annotations"]["rounds"].as_str().and_then(|text| text.parse().ok());
                (0..rounds.unwrap_or(0_u64)).for_each(|round| _ = black_box(round));
            }
            "memory" => drop(black_box((0..4096).map(|_| black_box(vec![1_u8; 1 << 20])).collect::<Vec<_>>())),
            "recurse" => eprintln!("{}", descend(0)),
            "panic" => panic!("the last words\u{1b}[2J"),
            "log" => eprintln!("a line for the author"),
            "flood" => (0..u64::MAX).for_each(|line| eprintln!("line {line}")),
            "sleep" => std::thread::sleep(std::time::Duration::from_secs(3600)),
            "file" => drop(std::fs::read("plugin.yaml").expect("reading a file")),
            "socket" => drop(std::net::TcpListener::bind("127.0.0.1:0")),
            "environment" => return seen(format!("saw {} variables", std::env::vars().count())),
            "clock" => return seen(format!("saw {:?}", std::time::UNIX_EPOCH.elapsed())),
            "lookup" => drop(step.lookup("v1", "ConfigMap", "elsewhere", "x")),
            "secret" => {
                return seen(format!("saw {:?}", step.lookup("v1", "Secret", step.function.namespace(), "token")?));
            }
            "huge" => step.resources[0]["metadata"]["annotations"]["x"] = json!("x".repeat(5 << 20)),
            "invalid" => step.add(json!([1])),
            "empty" => step.resources.clear(),
            "rbac" => step.add(object("rbac.authorization.k8s.io/v1", "RoleBinding")),
            "namespace" => step.resources[0]["metadata"]["namespace"] = json!("kube-system"),
            "owner" => step.resources[0]["metadata"]["ownerReferences"] = json!([]),
            "duplicate" => (0..2).for_each(|_| step.add(object("v1", "ConfigMap"))),
            "plugin" => step.resources[0]["metadata"]["labels"]["fnsmith.dev/plugin"] = json!("true"),
            _ => {}
        }
        Ok(())
    }
}

fnsmith_sdk::export!(Hostile);
