use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, Mutex},
};

use serde_json::Value;

use super::{Output, eventually, fnsmith, root, run};

fn tools(version: &str) -> PathBuf {
    run(Command::new(root().join("scripts/tools.sh")).arg(version), "").ok().trim().into()
}

/// A program that came with the control plane, or else one on PATH.
pub(crate) fn tool(name: &str) -> Command {
    static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| tools(""));
    Command::new(Some(TOOLS.join(name)).filter(|path| path.exists()).unwrap_or(name.into()))
}

/// A real control plane. Its script ends it when our end of its stdin closes, even if we are killed.
pub(crate) struct Cluster {
    /// `None` for a cluster that was there before.
    script: Mutex<Option<Child>>,
    pub(crate) dir: PathBuf,
}

impl Cluster {
    /// For tests that keep to namespaces of their own.
    pub(crate) fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
            let families: Vec<_> = fnsmith_builtins::CRDS.iter().map(|crds| crds.family).collect();
            let flags = "--feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true";
            Cluster::start("", &families.join(" "), flags)
        });
        SHARED.clone()
    }

    /// An empty `version` is the current one; `crds` names Function families.
    pub(crate) fn start(version: &str, crds: &str, server_flags: &str) -> Arc<Self> {
        Self::start_with(version, crds, ("APISERVER_FLAGS", server_flags))
    }

    pub(crate) fn start_without_controllers(crds: &str) -> Arc<Self> {
        Self::start_with("", crds, ("NO_CONTROLLERS", "1"))
    }

    fn start_with(version: &str, crds: &str, (variable, value): (&str, &str)) -> Arc<Self> {
        let dir = tempfile::tempdir().unwrap().keep();
        let mut command = Command::new(root().join("scripts/control-plane.sh"));
        command.arg(tools(version)).arg(&dir).env(variable, value);
        if !crds.is_empty() {
            std::fs::write(dir.join("crds.yaml"), run(&mut fnsmith(&format!("crds {crds}")), "").ok()).unwrap();
            command.arg(dir.join("crds.yaml"));
        }
        let script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let cluster = Self { script: Mutex::new(Some(script)), dir };
        cluster.await_ready();
        Arc::new(cluster)
    }

    /// A cluster that somebody else has started, and ends.
    #[allow(dead_code, reason = "only the pod tests use it")]
    pub(crate) fn existing(kubeconfig: &str) -> Arc<Self> {
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("existing-cluster");
        let _ = std::fs::remove_dir_all(&dir);
        std::fs::create_dir_all(&dir).unwrap();
        std::os::unix::fs::symlink(Path::new(kubeconfig).canonicalize().unwrap(), dir.join("kubeconfig")).unwrap();
        Arc::new(Self { script: Mutex::new(None), dir })
    }

    fn await_ready(&self) {
        let mut line = String::new();
        let mut script = self.script.lock().unwrap();
        BufReader::new(script.as_mut().unwrap().stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n", "the control plane did not start");
    }

    pub(crate) fn restart_server(&self) {
        self.order("restart");
    }

    pub(crate) fn back_up(&self) {
        self.order("backup");
    }

    /// Takes etcd back to the backup. The controllers do not notice.
    pub(crate) fn restore(&self) {
        self.order("restore");
    }

    fn order(&self, line: &str) {
        writeln!(self.script.lock().unwrap().as_mut().unwrap().stdin.as_mut().unwrap(), "{line}").unwrap();
        self.await_ready();
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// `arguments` are split at spaces.
    pub(crate) fn kubectl_command(&self, arguments: &str) -> Command {
        let mut command = tool("kubectl");
        command.env("KUBECONFIG", self.kubeconfig()).arg("--cache-dir").arg(self.dir.join("cache"));
        // It starts faster without its garbage collector, and is run thousands of times.
        command.args(arguments.split_whitespace()).env("GOGC", "off");
        command
    }

    pub(crate) fn kubectl(&self, arguments: &str, stdin: &str) -> Output {
        run(&mut self.kubectl_command(arguments), stdin)
    }

    /// The wait fails at once for a CRD that has no conditions yet.
    pub(crate) fn await_definitions(&self) {
        eventually(|| self.kubectl("wait --for condition=Established crd --all", ""), |output| output.code == 0);
    }

    /// What `user` asked of the server, in order.
    pub(crate) fn audit(&self, user: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.dir.join("audit.log")).unwrap();
        let needle = format!("\"username\":\"{user}\"");
        log.lines().filter(|line| line.contains(&needle)).filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // `wait` closes its stdin first.
        let _ = self.script.get_mut().map(|script| script.as_mut().map(Child::wait));
    }
}
