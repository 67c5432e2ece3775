//! Turns ordinary errors into refusals.

use std::fmt::Display;

use crate::{Diagnostic, Result};

/// Makes a refusal of any error, and says what has failed.
///
/// ```
/// use fnsmith_sdk::OrRefuse;
///
/// let error = "many".parse::<u32>().or_refuse("the count is no number").unwrap_err();
/// assert_eq!(error.to_string(), "the count is no number: invalid digit found in string");
/// assert_eq!(None::<u32>.or_refuse("it has no count").unwrap_err().to_string(), "it has no count");
/// ```
pub trait OrRefuse<T> {
    /// The value, or an error that starts with `message`.
    fn or_refuse(self, message: impl Display) -> Result<T>;
}

impl<T, E: Display> OrRefuse<T> for Result<T, E> {
    fn or_refuse(self, message: impl Display) -> Result<T> {
        self.map_err(|error| Diagnostic::error(format!("{message}: {error}")))
    }
}

impl<T> OrRefuse<T> for Option<T> {
    fn or_refuse(self, message: impl Display) -> Result<T> {
        self.ok_or_else(|| Diagnostic::error(message.to_string()))
    }
}

/// They are named one by one, since an impl for every error would overlap the one for `Diagnostic` itself.
/// They are behind a feature, since with any of them the compiler no longer infers the error type of a closure.
#[cfg(feature = "from-errors")]
macro_rules! from_errors {
    ($($error:ty),* $(,)?) => {$(
        impl From<$error> for Diagnostic {
            fn from(error: $error) -> Self {
                Self::error(error.to_string())
            }
        }
    )*};
}

#[cfg(feature = "from-errors")]
from_errors![
    &str,
    String,
    Box<dyn std::error::Error>,
    Box<dyn std::error::Error + Send + Sync>,
    serde_json::Error,
    std::array::TryFromSliceError,
    std::char::CharTryFromError,
    std::char::ParseCharError,
    std::fmt::Error,
    std::io::Error,
    std::net::AddrParseError,
    std::num::ParseFloatError,
    std::num::ParseIntError,
    std::num::TryFromIntError,
    std::str::ParseBoolError,
    std::str::Utf8Error,
    std::string::FromUtf8Error,
];
