//! Whether a cosign signature is a trusted key's, and is for a given module. It needs no registry.

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::items;
use fnsmith_pipeline::Trust;
use futures::FutureExt;
use rustls::pki_types::SubjectPublicKeyInfoDer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{blobs::has_digest, manifests::Way};

const SIMPLE_SIGNING: &str = "cosign container image signature";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Any other statement, such as the result of a scan, is no approval.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// One signature, in either of cosign's formats.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Signature {
    /// In base64.
    pub(crate) payload: String,
    /// That of a DSSE envelope, as cosign 3 makes by default. A simple signing payload has none.
    pub(crate) payload_type: Option<String>,
    /// In base64.
    pub(crate) signature: String,
}

/// A signature, with the manifests that lead from what it names to the module. Revisions save it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Evidence {
    pub(crate) manifests: Vec<String>,
    pub(crate) signature: Signature,
}

impl Signature {
    /// `digest` is that of a manifest, with its `sha256:`.
    pub(crate) fn approves(&self, digest: &str, trust: &Trust) -> bool {
        let [Ok(payload), Ok(signature)] = [&self.payload, &self.signature].map(|text| BASE64_STANDARD.decode(text))
        else {
            return false;
        };
        let claim: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let (is_approval, signed) = match self.payload_type.as_deref() {
            None => {
                let critical = &claim["critical"];
                (critical["type"] == SIMPLE_SIGNING && critical["image"]["docker-manifest-digest"] == digest, payload)
            }
            Some(IN_TOTO) => {
                let is_subject = |subject: &Value| {
                    subject["digest"]["sha256"].as_str() == Some(digest.trim_start_matches("sha256:"))
                };
                let header = format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len());
                let is_approval =
                    claim["predicateType"] == SIGN_PREDICATE && items(&claim["subject"]).iter().any(is_subject);
                (is_approval, [header.as_bytes(), &payload].concat())
            }
            Some(_) => return false,
        };
        is_approval && trust.keys.iter().any(|key| verifies(key, &signed, &signature))
    }
}

/// An algorithm that does not fit the key verifies nothing, so each can be tried.
fn verifies(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    let key = SubjectPublicKeyInfoDer::from(key);
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    webpki::ALL_VERIFICATION_ALGS.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

/// Whether `evidence`, from [`Supplied::signature`](fnsmith_pipeline::Supplied), shows that a trusted key has signed
/// `reference`, and that this leads to `module`.
pub fn is_signed(reference: &str, module: &[u8], evidence: &[u8], trust: &Trust) -> bool {
    let Some((_, digest)) = reference.rsplit_once('@') else { return false };
    let Ok(Evidence { manifests, signature }) = serde_json::from_slice(evidence) else { return false };
    let read = async |digest: &str| {
        let found = manifests.iter().find(|manifest| has_digest(manifest.as_bytes(), digest));
        found.map(|manifest| manifest.clone().into_bytes()).context("the evidence lacks a manifest")
    };
    let way = Way::follow(digest, read).now_or_never().and_then(Result::ok);
    way.is_some_and(|way| has_digest(module, &way.layer.digest)) && signature.approves(digest, trust)
}
