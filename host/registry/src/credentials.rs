//! Chooses a login from Docker's config format, as Docker and the kubelet do. No error repeats any part of one.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use fnsmith_object::text;
use oci_client::Reference;
use serde_json::{Value, json};

const HUB: &str = "docker.io";
/// What `docker login` saves Docker Hub under.
const HUB_KEY: &str = "https://index.docker.io/v1/";

#[derive(PartialEq)]
pub(crate) enum Login {
    /// With the reason, if that may explain a refusal.
    Anonymous(Option<String>),
    Password(String, String),
    /// Docker's `identitytoken`.
    RefreshToken(String),
    /// Docker's `registrytoken`.
    AccessToken(String),
}

impl Login {
    /// Adds why there was no login to the error of a request without one.
    pub(crate) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match self {
            Self::Anonymous(Some(why)) => error.context(why.clone()),
            _ => error,
        }
    }
}

/// From a Secret of either of the kubelet's two types.
pub(crate) fn in_secret(secret: &Value, reference: &Reference) -> anyhow::Result<Login> {
    let read =
        |key: &str| serde_json::from_slice::<Value>(&BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok();
    let auths =
        read(".dockerconfigjson").map(|mut config| config.get_mut("auths").map(Value::take).unwrap_or_default());
    let auths =
        auths.or_else(|| read(".dockercfg")).context("the pull Secret has no `.dockerconfigjson` that is JSON")?;
    let why = format!("the pull Secret has no entry for `{}/{}`", reference.registry(), reference.repository());
    Ok(in_auths(&auths, reference)?.unwrap_or(Login::Anonymous(Some(why))))
}

/// What `docker login` has saved. A credential helper comes before the config file.
pub(crate) fn of_user(reference: &Reference) -> anyhow::Result<Login> {
    let dir = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = dir.map(|dir| dir.join("config.json")).filter(|path| path.exists()) else {
        return Ok(Login::Anonymous(None));
    };
    let config: Value =
        serde_json::from_slice(&fs::read(&path)?).with_context(|| format!("{} is not JSON", path.display()))?;
    let server = if canonical(reference.registry()) == HUB { HUB_KEY } else { reference.registry() };
    let helpers = [server, reference.registry()].map(|name| &config["credHelpers"][name]);
    let helper =
        helpers.into_iter().chain([&config["credsStore"]]).find_map(Value::as_str).filter(|name| !name.is_empty());
    let mut why = None;
    if let Some(helper) = helper {
        match ask_library(&json!({"credsStore": helper}), server) {
            Ok(login) => return Ok(login),
            Err(CredentialRetrievalError::HelperCommunicationError) => why = Some("does not start"),
            Err(_) => why = Some("has no login for the registry"),
        }
    }
    let why = helper.zip(why).map(|(helper, why)| format!("docker-credential-{helper} {why}"));
    Ok(in_auths(&config["auths"], reference)?.unwrap_or(Login::Anonymous(why)))
}

/// The library runs helpers and decodes entries. It does not choose among paths, so it gets just one entry.
fn ask_library(config: &Value, server: &str) -> Result<Login, CredentialRetrievalError> {
    Ok(match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), server)? {
        DockerCredential::UsernamePassword(user, password) => Login::Password(user, password),
        DockerCredential::IdentityToken(token) => Login::RefreshToken(token),
    })
}

/// The entry that fits most closely.
fn in_auths(auths: &Value, reference: &Reference) -> anyhow::Result<Option<Login>> {
    let has = |entry: &Value, key: &str| !text(&entry[key]).is_empty();
    // Docker leaves an empty entry for a login that a helper keeps.
    let is_filled =
        |entry: &Value| ["registrytoken", "identitytoken", "auth", "password"].iter().any(|key| has(entry, key));
    let entries = auths.as_object().into_iter().flatten().filter(|(_, entry)| is_filled(entry));
    let fitting = entries.filter_map(|(key, entry)| Some((closeness(key, reference)?, key, entry)));
    let Some((_, key, entry)) = fitting.max_by_key(|(closeness, ..)| *closeness) else { return Ok(None) };
    let part = match ["registrytoken", "identitytoken", "auth"].into_iter().find(|key| has(entry, key)) {
        Some("registrytoken") => return Ok(Some(Login::AccessToken(text(&entry["registrytoken"]).into()))),
        Some(key) => json!({key: text(&entry[key]).replace(['\r', '\n'], "")}),
        None => json!({"username": entry["username"], "password": entry["password"]}),
    };
    let login = ask_library(&json!({"auths": {key: part}}), key);
    login
        .map(Some)
        .map_err(|_| anyhow!("the login for `{key}` cannot be read; its `auth` must be USER:PASSWORD in base64"))
}

/// `None` unless `key`, such as `https://*.example/team`, is for `reference`. A host without a wildcard is closest,
/// and then the longest path.
fn closeness(key: &str, reference: &Reference) -> Option<(bool, usize)> {
    let mut parts =
        key.split_once("://").map_or(key, |(_, rest)| rest).split('/').filter(|part| !part.is_empty()).peekable();
    let host = canonical(parts.next()?);
    parts.next_if(|version| ["v1", "v2"].contains(version));
    let path: Vec<_> = parts.collect();
    let is_within = reference.repository().split('/').collect::<Vec<_>>().starts_with(&path);
    (is_within && host_matches(host, canonical(reference.registry()))).then_some((!host.contains('*'), path.len()))
}

/// A `*` stands for any text within one part of the name.
fn host_matches(pattern: &str, host: &str) -> bool {
    let parts = |name: &str| name.to_lowercase().split_inclusive(['.', ':']).map(String::from).collect::<Vec<_>>();
    let part_matches = |(pattern, part): (&String, &String)| match pattern.split_once('*') {
        Some((start, end)) => part.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == part,
    };
    let (pattern, host) = (parts(pattern), parts(host));
    pattern.len() == host.len() && pattern.iter().zip(&host).all(part_matches)
}

fn canonical(host: &str) -> &str {
    if ["index.docker.io", "registry-1.docker.io"].contains(&host) { HUB } else { host }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key whose entry is chosen.
    fn chosen(keys: &[&str], reference: &str) -> Option<String> {
        let auths = keys.iter().map(|key| ((*key).into(), json!({"username": key, "password": "p"}))).collect();
        match in_auths(&Value::Object(auths), &reference.parse().unwrap()).unwrap()? {
            Login::Password(user, _) => Some(user),
            _ => unreachable!(),
        }
    }

    #[test]
    fn the_closest_entry_wins_and_another_teams_is_never_sent() {
        let keys =
            ["r.example/team-a", "https://r.example/v2/team-a/deep/", "r.example:5000", "*.example", "*.b.example/x"];
        for (reference, expected) in [
            ("r.example/team-a/p", Some(keys[0])),
            ("r.example/team-a", Some(keys[0])),
            ("r.example/team-a/deep/p", Some(keys[1])),
            ("r.example/team-ab/p", Some(keys[3])),
            ("r.example:5000/team-a/p", Some(keys[2])),
            ("q.example:5000/p", None),
            ("a.b.example/x/p", Some(keys[4])),
            ("a.b.example/y/p", None),
            ("r.example.org/team-a/p", None),
        ] {
            assert_eq!(chosen(&keys, reference).as_deref(), expected, "{reference}");
        }
        assert_eq!(chosen(&keys[..1], "r.example/team-b/p"), None);
        assert_eq!(chosen(&[HUB_KEY], "team/p").as_deref(), Some(HUB_KEY));
        assert_eq!(chosen(&["index.r.example"], "r.example/p"), None);
    }

    #[test]
    fn each_form_of_an_entry_is_read() {
        let login = |entry: Value| in_auths(&json!({"r.example": entry}), &"r.example/p".parse().unwrap());
        let password = || Some(Login::Password("u".into(), "p:q".into()));
        assert!(login(json!({"auth": "dTpw\nOnE=", "username": "old", "password": "old"})).unwrap() == password());
        assert!(login(json!({"auth": "", "username": "u", "password": "p:q"})).unwrap() == password());
        assert!(login(json!({"auth": "dTo=", "identitytoken": "t"})).unwrap() == Some(Login::RefreshToken("t".into())));
        assert!(login(json!({"registrytoken": "t"})).unwrap() == Some(Login::AccessToken("t".into())));
        assert!(login(json!({})).unwrap().is_none());
        let error = login(json!({"auth": "hunter2!"})).err().unwrap().to_string();
        assert!(error.contains("`r.example` cannot be read") && !error.contains("hunter2"), "{error}");
    }
}
