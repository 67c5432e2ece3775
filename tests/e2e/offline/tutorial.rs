//! The tutorial's commands, run as a reader would run them.

use std::{fs, path::Path, process::Command};

use crate::support::*;

#[test]
fn the_tutorial_prints_what_it_says() {
    let page = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let (offline, _) = page.split_once("## Take it to a cluster").unwrap();
    let dir = tempfile::tempdir().unwrap();
    let binary_dir = Path::new(env!("CARGO_BIN_EXE_fnsmith")).parent().unwrap();
    let mut printed = String::new();
    for block in offline.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                let mut shell = Command::new("bash");
                shell.envs(fnsmith("").get_envs().filter_map(|(name, value)| Some((name, value?))));
                shell.env("PATH", format!("{}:{}", binary_dir.display(), std::env::var("PATH").unwrap()));
                printed = run(shell.args(["-e", "-c", script]).current_dir(&dir), "").ok();
            }
            (_, shown) => assert_holds(&printed, &[shown]),
        }
    }
    assert_eq!(documents(&fs::read_to_string(dir.path().join("platform.yaml")).unwrap())[0]["kind"], "ConfigMap");
}
