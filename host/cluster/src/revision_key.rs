//! A Secret's revision: a name for its values that tells nothing about them.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::{Object, ObjectRef, sha256, text};
use ring::{hmac, rand};
use serde_json::{Value, json};

use crate::resource::{Collection, Request, Resource};

/// The Secret in the operator's namespace that holds the key. All shards share it.
pub const KEY_SECRET: &str = "fnsmith-revision-key";
const KEY: &str = "key";

/// A plain hash of a Secret's values, which anyone could test guesses against. It never leaves the process.
#[derive(Clone, Hash)]
pub struct SecretDigest(Box<str>);

impl SecretDigest {
    /// `None` unless `object` is a Secret.
    pub fn of(object: &Value) -> Option<Self> {
        if !object.id().is_secret() {
            return None;
        }
        let entries = |section: &str| object[section].as_object().into_iter().flatten();
        let stored = entries("data").map(|(key, value)| (key, text(value).replace(['\r', '\n'], "")));
        let written = entries("stringData").map(|(key, value)| (key, BASE64_STANDARD.encode(text(value))));
        let values: BTreeMap<_, _> = stored.chain(written).collect();
        Some(Self(sha256(json!(values).to_string().as_bytes()).into()))
    }
}

impl std::fmt::Debug for SecretDigest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SecretDigest")
    }
}

pub struct RevisionKey(hmac::Key);

fn secrets(namespace: &str) -> Collection {
    Resource::assumed("v1", "Secret").within(namespace)
}

impl RevisionKey {
    pub fn fetch_request(namespace: &str) -> Request {
        secrets(namespace).get(KEY_SECRET)
    }

    /// Makes the Secret with a new key. It is an apply, since only that can be granted for one name. The Secret is
    /// immutable, so the server refuses a second key.
    pub fn creation_request(namespace: &str) -> Option<Request> {
        let key: [u8; 32] = rand::generate(&rand::SystemRandom::new()).ok()?.expose();
        let metadata = json!({"name": KEY_SECRET, "namespace": namespace});
        let data = json!({KEY: BASE64_STANDARD.encode(key)});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "immutable": true, "data": data});
        Some(secrets(namespace).apply(&secret))
    }

    /// `None` if the Secret holds no key of at least 16 bytes.
    pub fn read(secret: &Value) -> Option<Self> {
        let key = BASE64_STANDARD.decode(text(&secret["data"][KEY])).ok().filter(|key| key.len() >= 16)?;
        Some(Self(hmac::Key::new(hmac::HMAC_SHA256, &key)))
    }

    /// Gives the answer to a lookup of `secret` its revision, which is `KEY.VALUES`.
    ///
    /// The Secret's name counts too. Or else somebody could learn another's values by making Secrets of their own.
    pub fn sign(&self, answer: &str, secret: &ObjectRef, digest: &SecretDigest) -> String {
        let mac = |text: &str| hex::encode(hmac::sign(&self.0, text.as_bytes()));
        let values = mac(&format!("{}/{}", secret.qualified_name(), digest.0));
        let mut signed: Value = serde_json::from_str(answer).unwrap_or_default();
        signed["revision"] = format!("{}.{}", &mac("")[..8], &values[..20]).into();
        signed.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revision(key: u8, name: &str, values: Value) -> String {
        let key = RevisionKey::read(&json!({"data": {KEY: BASE64_STANDARD.encode([key; 32])}})).unwrap();
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "ns"}});
        fnsmith_sdk::merge(&mut secret, &values);
        let signed: Value =
            serde_json::from_str(&key.sign("{}", &secret.id(), &SecretDigest::of(&secret).unwrap())).unwrap();
        text(&signed["revision"]).into()
    }

    /// With another revision, an upgrade would restart pods.
    #[test]
    fn a_revision_follows_the_values_the_name_and_the_key_alone() {
        let stored = json!({"data": {"a": "MQ=="}});
        let first = revision(1, "s", stored.clone());
        assert_eq!(first, "2e72eb66.ef3f2f38ac8958a23c40");
        assert_eq!(revision(1, "s", json!({"stringData": {"a": "1"}, "metadata": {"labels": {"a": "b"}}})), first);
        assert_ne!(revision(1, "s", json!({"stringData": {"a": "2"}})), first);
        assert_ne!(revision(1, "other", stored.clone()), first);
        assert_ne!(revision(2, "s", stored)[..8], first[..8]);
    }
}
