//! Registry credentials, from Docker's config format. No error repeats any part of them.

use std::{
    env, fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::text;
use oci_client::secrets::RegistryAuth;
use serde_json::Value;

fn in_config(config: &Value, registry: &str) -> Option<RegistryAuth> {
    let (_, entry) = config["auths"].as_object()?.iter().find(|(server, _)| {
        let host = server.rsplit("://").next().and_then(|rest| rest.split('/').next());
        host.is_some_and(|host| host == registry || host.strip_prefix("index.") == Some(registry))
    })?;
    if let (Some(user), Some(password)) = (entry["username"].as_str(), entry["password"].as_str()) {
        return Some(RegistryAuth::Basic(user.into(), password.into()));
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| RegistryAuth::Basic(user.into(), password.into()))
}

pub(crate) fn in_secret(secret: &Value, registry: &str) -> anyhow::Result<RegistryAuth> {
    let config = BASE64_STANDARD
        .decode(text(&secret["data"][".dockerconfigjson"]))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok());
    config
        .and_then(|config| in_config(&config, registry))
        .with_context(|| format!("the pull Secret has no `.dockerconfigjson` entry for `{registry}`"))
}

/// What `docker login` saved, in its config file or with a credential helper.
pub(crate) fn of_user(registry: &str) -> anyhow::Result<RegistryAuth> {
    let dir = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = dir.map(|dir| dir.join("config.json")).filter(|path| path.exists()) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let config: Value =
        serde_json::from_slice(&fs::read(&path)?).with_context(|| format!("{} is not JSON", path.display()))?;
    let helper = config["credHelpers"][registry].as_str().or(config["credsStore"].as_str());
    Ok(in_config(&config, registry).or_else(|| from_helper(helper?, registry)).unwrap_or(RegistryAuth::Anonymous))
}

fn from_helper(helper: &str, registry: &str) -> Option<RegistryAuth> {
    let mut child = Command::new(format!("docker-credential-{helper}"))
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .ok()?;
    child.stdin.take()?.write_all(registry.as_bytes()).ok()?;
    let answer: Value = serde_json::from_slice(&child.wait_with_output().ok()?.stdout).ok()?;
    Some(RegistryAuth::Basic(answer["Username"].as_str()?.into(), answer["Secret"].as_str()?.into()))
}
