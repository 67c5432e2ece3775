//! What an error from the API server means.
//!
//! The code, the reason and the causes decide. Kubernetes gives a few errors nothing of their own but a fixed
//! wording. That is looked for only where the server puts it, so no name and no policy's text can pass for it.

use std::time::Duration;

use fnsmith_object::Reason;
use serde::Deserialize;

/// How a 500 starts if the object itself is at fault: it does not fit its schema, or etcd.
const LASTING_SERVER_ERRORS: [&str; 7] = [
    "failed to create typed patch object",
    "failed to create typed live object",
    "failed to create manager for existing fields",
    "failed to convert new object",
    "failed to convert merged object",
    "etcdserver: request is too large",
    "rpc error: code = ResourceExhausted desc = trying to send message larger than max",
];
/// How the explanation of a 403 starts, and what it then means.
const DENIALS: [(&str, Meaning); 6] = [
    ("exceeded quota: ", Meaning::Refused(Reason::QuotaExceeded)),
    ("failed quota: ", Meaning::Refused(Reason::QuotaExceeded)),
    ("insufficient quota to consume: ", Meaning::Refused(Reason::QuotaExceeded)),
    ("only dynamically provisioned pvc can be resized", Meaning::Refused(Reason::ImmutableField)),
    ("status unknown for quota: ", Meaning::Passing),
    ("not yet ready to handle request", Meaning::Passing),
];
/// The same for a lack of rights.
const LACKS_OF_RIGHTS: [&str; 2] = ["User \"", "cannot set an ownerRef"];
/// How validation says that a field cannot change.
const IMMUTABLE: [&str; 4] =
    ["is immutable", "may not change once set", "updates to statefulset spec", "can not be less than"];

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// The same request may succeed later.
    Passing,
    /// It says nothing about what was sent. The caller must first read again, or get new credentials.
    NoVerdict,
    /// The server does not take what was sent.
    Refused(Reason),
}

/// An answer that is no success.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    pub message: String,
    details: Details,
    /// What a message starts with, to say which request it was. It has no part in the meaning.
    #[serde(skip)]
    pub subject: String,
    /// It is a 403 that is not believed yet, since a server that is starting gives those.
    #[serde(skip)]
    pub is_doubted: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    /// The resource that the error is about, in the plural.
    kind: String,
    causes: Vec<StatusCause>,
    retry_after_seconds: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct StatusCause {
    reason: String,
    message: String,
}

impl StatusCause {
    fn is_immutable_field(&self) -> bool {
        match self.reason.as_str() {
            "FieldValueForbidden" => IMMUTABLE.iter().any(|words| self.message.contains(words)),
            // The value comes first, and may hold any words.
            "FieldValueInvalid" => IMMUTABLE.iter().any(|words| self.message.ends_with(words)),
            _ => false,
        }
    }
}

impl Status {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), ..Self::default() }
    }

    /// `retry_after` is the header of that name, in seconds. A proxy in between may answer with text of its own.
    pub fn read(http_code: u16, retry_after: Option<u64>, body: &[u8]) -> Self {
        let mut status: Self = serde_json::from_slice(body).unwrap_or_default();
        if status.code == 0 {
            status.code = http_code;
        }
        if status.message.is_empty() {
            status.message = format!("HTTP {http_code} {}", String::from_utf8_lossy(body).trim()).trim().into();
        }
        if let Some(seconds) = retry_after {
            status.details.retry_after_seconds = seconds;
        }
        status
    }

    /// It is rounded up to whole seconds.
    pub(super) fn with_retry_after(mut self, delay: Duration) -> Self {
        self.details.retry_after_seconds = delay.as_secs() + u64::from(delay.subsec_nanos() > 0);
        self
    }

    /// How long the server has asked us to wait. As in client-go, that counts only with a 429 or a 5xx.
    pub fn retry_after(&self) -> Option<Duration> {
        let seconds = self.details.retry_after_seconds;
        (seconds > 0 && matches!(self.code, 429 | 500..)).then(|| Duration::from_secs(seconds))
    }

    pub fn meaning(&self) -> Meaning {
        let rejected = Meaning::Refused(Reason::Rejected);
        match self.code {
            _ if self.is_doubted => Meaning::Passing,
            500 if self.is_lasting_server_error() => rejected,
            408 | 429 | 500.. => Meaning::Passing,
            // A webhook may choose any code.
            _ if self.is_from_webhook() => rejected,
            403 => self.denial().unwrap_or_else(|| self.other_denial()),
            404 if self.details.kind == "namespaces" => rejected,
            422 if self.details.causes.iter().any(StatusCause::is_immutable_field) => {
                Meaning::Refused(Reason::ImmutableField)
            }
            ..=399 | 401 | 404 | 409 | 410 => Meaning::NoVerdict,
            _ => rejected,
        }
    }

    /// Whether it is a 403 that admission has not given. Until a server has loaded its roles, it denies everything.
    pub fn may_come_from_starting_server(&self) -> bool {
        self.code == 403 && !self.is_from_webhook() && self.denial().is_none()
    }

    /// Whether it answers a JSON patch whose `test` has failed. Validation and policies give causes.
    pub fn is_failed_test(&self) -> bool {
        self.code == 422 && self.details.causes.is_empty() && !self.is_from_webhook()
    }

    fn is_lasting_server_error(&self) -> bool {
        let message = self.message.strip_prefix("Internal error occurred: ").unwrap_or(&self.message);
        LASTING_SERVER_ERRORS.iter().any(|start| message.starts_with(start))
    }

    fn is_from_webhook(&self) -> bool {
        self.message.starts_with("admission webhook \"")
    }

    /// For a 403 that is known to come from admission.
    fn denial(&self) -> Option<Meaning> {
        if let Some(cause) = self.details.causes.first() {
            let is_terminating = cause.reason == "NamespaceTerminating";
            return Some(Meaning::Refused(if is_terminating {
                Reason::NamespaceTerminating
            } else {
                Reason::Rejected
            }));
        }
        let known = DENIALS.into_iter().find(|(start, _)| self.explanation().starts_with(start));
        known.map(|(_, meaning)| meaning)
    }

    fn other_denial(&self) -> Meaning {
        let lacks_rights = LACKS_OF_RIGHTS.iter().any(|start| self.explanation().starts_with(start));
        Meaning::Refused(if lacks_rights { Reason::Forbidden } else { Reason::Rejected })
    }

    /// A 403 reads `RESOURCE "NAME" is forbidden: EXPLANATION`, and neither of the first two has a space in it.
    fn explanation(&self) -> &str {
        self.message.split_once("forbidden: ").map_or("", |(_, explanation)| explanation)
    }
}

#[cfg(test)]
mod tests;
