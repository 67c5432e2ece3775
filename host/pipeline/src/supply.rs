//! Where modules may come from.

use crate::source::ModuleBytes;

/// Whom a host trusts.
#[derive(Debug, Default)]
pub struct Trust {
    /// Public keys, in DER. With any, only built-ins and modules that one of them has signed run.
    pub keys: Vec<Vec<u8>>,
    /// Certificates, in DER, that may vouch for a registry besides the system's.
    pub authorities: Vec<Vec<u8>>,
}

impl Trust {
    pub fn wants_signatures(&self) -> bool {
        !self.keys.is_empty()
    }
}

/// A module that may run.
#[derive(Clone, Debug)]
pub struct Supplied {
    pub module: ModuleBytes,
    /// Where one is wanted: all that is needed to check its signature again, without its registry.
    pub signature: Option<ModuleBytes>,
}

impl From<ModuleBytes> for Supplied {
    fn from(module: ModuleBytes) -> Self {
        Self { module, signature: None }
    }
}

/// Why an `oci://` module is not there. It reads on from the module's name.
#[derive(Debug, thiserror::Error)]
pub enum NotPulled {
    #[error("cannot be pulled: {0}")]
    Failed(String),
    #[error("has no signature by a trusted key (--trusted-key)")]
    Unsigned,
}

/// Gets an `oci://` module, given its reference and the name of its pull Secret.
pub type Fetcher<'a> = &'a dyn Fn(&str, Option<&str>) -> Result<Supplied, NotPulled>;
