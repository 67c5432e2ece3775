use std::{
    fs,
    path::PathBuf,
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{eventually, run};

/// Dropping it is `kill -9`.
pub(crate) struct Operator {
    pub(super) child: Child,
    pub(super) log: PathBuf,
}

impl Operator {
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn logged(&self, words: &str) -> String {
        eventually(|| self.log(), |log| log.contains(words))
    }

    /// The status code and body of `path`, for one that was started with `--listen 127.0.0.1:0`.
    pub(crate) fn fetch(&self, path: &str) -> (String, String) {
        let log = self.logged("address");
        let words = log.split("address").nth(1).unwrap().trim_start_matches(['=', '"', ':']);
        let address = words.split(|c: char| c == '"' || c.is_whitespace()).next().unwrap();
        let mut curl = Command::new("curl");
        let answer = run(
            curl.args([
                "--silent",
                "--noproxy",
                "*",
                "--write-out",
                "%{http_code}",
                &format!("http://{address}{path}"),
            ]),
            "",
        )
        .ok();
        let (body, code) = answer.split_at(answer.len() - 3);
        (code.into(), body.into())
    }

    /// Anonymous memory, in KiB.
    pub(crate) fn memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn stop(mut self) {
        self.signal(Signal::TERM);
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("the operator's log ends:\n{}", &log[log.floor_char_boundary(log.len().saturating_sub(5000))..]);
        }
    }
}
