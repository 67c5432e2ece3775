//! Why a request did not succeed.

use fnsmith_object::{Cause, ObjectRef};
use kube::core::Status;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("this replica does not hold the Lease")]
    NotLeader,
}

impl ApiError {
    /// Whether the server answered with this HTTP status.
    pub fn is(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    pub fn unreachable(error: impl Into<anyhow::Error>) -> Self {
        Self::Unreachable(error.into().root_cause().to_string())
    }

    /// Why the server refused to write `id`, or this error again if it is no verdict on the object.
    pub fn into_refusal(self, id: &ObjectRef) -> Result<Cause, Self> {
        let Self::Refused { code, message } = &self else { return Err(self) };
        fnsmith_plan::refusal(id, *code, message).ok_or(self)
    }

    /// Reads the body of a failure. A proxy in between may answer with text of its own.
    pub(crate) fn from_status(http_code: u16, body: &[u8]) -> Self {
        let status: Status = serde_json::from_slice(body).unwrap_or_default();
        Self::Refused {
            code: if status.code == 0 { http_code } else { status.code },
            message: if status.message.is_empty() {
                String::from_utf8_lossy(body).trim().into()
            } else {
                status.message
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ApiError;

    #[test]
    fn a_failure_is_read_from_a_status_or_from_plain_text() {
        let expired = ApiError::from_status(500, br#"{"kind": "Status", "code": 410, "message": "too old"}"#);
        assert_eq!((expired.is(410), expired.to_string()), (true, "too old".into()));
        let proxied = ApiError::from_status(502, b"Bad Gateway\n");
        assert_eq!((proxied.is(502), proxied.to_string()), (true, "Bad Gateway".into()));
    }
}
