use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use super::{eventually, fnsmith, run};

/// A real OCI registry on loopback. Dropping it is an outage.
pub(crate) struct Registry {
    child: Child,
    pub(crate) address: String,
    dir: tempfile::TempDir,
}

impl Registry {
    pub(crate) fn start(with_auth: bool) -> Self {
        Self::serve(tempfile::tempdir().unwrap(), with_auth, None)
    }

    /// Its certificate is from the CA in [`authority`](Self::authority).
    pub(crate) fn with_tls() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
        let leaf = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for rest in ["-subj /CN=ca -keyout ca.key -out ca.crt", &format!("-subj /CN=r -keyout r.key -out r.crt {leaf}")]
        {
            run(Command::new("openssl").args(format!("{new} {rest}").split(' ')).current_dir(&dir), "").ok();
        }
        let tls = json!({"certificate": dir.path().join("r.crt"), "key": dir.path().join("r.key")});
        Self::serve(dir, false, Some(tls))
    }

    pub(crate) fn authority(&self) -> String {
        self.dir.path().join("ca.crt").display().to_string()
    }

    fn serve(dir: tempfile::TempDir, with_auth: bool, tls: Option<Value>) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": dir.path()}}, "http": {"addr": address}});
        if let Some(tls) = tls {
            config["http"]["tls"] = tls;
        }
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

    /// Pushes a module to `repository`, and gives its reference.
    pub(crate) fn push(&self, repository: &str, wasm: &[u8], flags: &str) -> String {
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join("plugin.wasm"), wasm).unwrap();
        let mut command = fnsmith(&format!("plugin push {}/{repository}:1 {flags}", self.address));
        run(command.current_dir(&project).env("DOCKER_CONFIG", self.docker_config()), "").ok().trim().into()
    }

    /// The body of a GET of `path`, which follows `/v2/`.
    pub(crate) fn get(&self, path: &str) -> String {
        self.curl(
            path,
            &["-H", "Accept: application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json"],
            "",
        )
    }

    pub(crate) fn put_manifest(&self, path: &str, manifest: &str) {
        let parsed: Value = serde_json::from_str(manifest).unwrap();
        let header = format!("Content-Type: {}", parsed["mediaType"].as_str().unwrap());
        self.curl(path, &["-X", "PUT", "-H", &header, "--data-binary", "@-"], manifest);
    }

    fn curl(&self, path: &str, flags: &[&str], body: &str) -> String {
        let url = format!("http://{}/v2/{path}", self.address);
        run(Command::new("curl").args(["--fail-with-body", "--silent", "--noproxy", "*", &url]).args(flags), body).ok()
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
