use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use super::{eventually, run};

/// A real OCI registry on loopback. Dropping it is an outage.
pub(crate) struct Registry {
    child: Child,
    pub(crate) address: String,
    dir: tempfile::TempDir,
}

impl Registry {
    pub(crate) fn start(with_auth: bool) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": dir.path()}}, "http": {"addr": address}});
        if with_auth {
            fs::write(
                dir.path().join("users"),
                run(Command::new("htpasswd").args(["-Bbn", "user", "secret"]), "").ok(),
            )
            .unwrap();
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": dir.path().join("users")}});
        }
        fs::write(dir.path().join("registry.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        let child = command
            .arg("serve")
            .arg(dir.path().join("registry.yml"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let registry = Self { child: child.expect("docker-registry is installed"), address, dir };
        eventually(|| TcpStream::connect(&registry.address).is_ok(), |is_up| *is_up);
        fs::write(registry.docker_config().join("config.json"), registry.credentials().to_string()).unwrap();
        registry
    }

    pub(crate) fn credentials(&self) -> Value {
        json!({"auths": {&self.address: {"auth": "dXNlcjpzZWNyZXQ="}}})
    }

    /// For DOCKER_CONFIG.
    pub(crate) fn docker_config(&self) -> PathBuf {
        self.dir.path().into()
    }

    /// Flips a byte of a stored blob.
    pub(crate) fn corrupt(&self, digest: &str) {
        let path = self.dir.path().join(format!("docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]));
        let mut bytes = fs::read(&path).unwrap();
        bytes[100] ^= 1;
        fs::write(path, bytes).unwrap();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
