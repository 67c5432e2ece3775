//! Keys and certificates, as users have them in files.

use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, pem::PemObject};

/// Each public key in `text`, in DER. An error reads on from the file's name.
pub fn read_keys(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let keys =
        read::<SubjectPublicKeyInfoDer<'_>>(text, "`PUBLIC KEY`; give the cosign.pub of `cosign generate-key-pair`")?;
    for key in &keys {
        webpki::RawPublicKeyEntity::try_from(key).map_err(|_| "holds a damaged public key")?;
    }
    Ok(keys.iter().map(|key| key.to_vec()).collect())
}

/// The same for certificates.
pub fn read_authorities(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let certificates = read::<CertificateDer<'_>>(text, "`CERTIFICATE` in PEM")?;
    for certificate in &certificates {
        webpki::anchor_from_trusted_cert(certificate).map_err(|_| "holds a damaged certificate")?;
    }
    Ok(certificates.iter().map(|certificate| certificate.to_vec()).collect())
}

fn read<T: PemObject>(text: &str, wanted: &str) -> Result<Vec<T>, String> {
    // One that was copied out of YAML is indented.
    let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let found: Result<Vec<T>, _> = T::pem_slice_iter(text.as_bytes()).collect();
    let found = found.map_err(|error| format!("is not PEM: {error}"))?;
    if found.is_empty() { Err(format!("holds no {wanted}")) } else { Ok(found) }
}
