//! The kubeconfig that kubectl would use when no flag names one.

use std::{io::ErrorKind, path::PathBuf};

use kube::config::{Kubeconfig, KubeconfigError};

/// The files that `KUBECONFIG` names, or else the one in the home directory.
pub(super) fn paths() -> Vec<PathBuf> {
    let variable = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let named: Vec<_> = std::env::split_paths(&variable).filter(|path| !path.as_os_str().is_empty()).collect();
    if !named.is_empty() {
        return named;
    }
    // A pod's user often may not look into its home directory, which then counts as empty.
    let at_home = std::env::home_dir().map(|home| home.join(".kube").join("config"));
    at_home.into_iter().filter(|path| path.exists()).collect()
}

/// Passes over the files that do not exist, as kubectl does. kube would stop at the first.
pub(super) fn merge(paths: &[PathBuf]) -> Result<Kubeconfig, KubeconfigError> {
    let mut merged = Kubeconfig::default();
    for path in paths {
        match Kubeconfig::read_from(path) {
            Err(KubeconfigError::ReadConfig(error, _)) if error.kind() == ErrorKind::NotFound => {}
            file => merged = merged.merge(file?)?,
        }
    }
    Ok(merged)
}

/// Says why these files, once merged, name no cluster.
pub(super) fn lack(paths: &[PathBuf]) -> String {
    let describe = |path: &PathBuf| {
        let fault = if path.exists() { "has no current context" } else { "does not exist" };
        format!("{} {fault}", path.display())
    };
    let faults: Vec<_> = paths.iter().map(describe).collect();
    if faults.is_empty() { "there is no ~/.kube/config".into() } else { faults.join(", ") }
}
