//! Ports and addresses.

use std::net::IpAddr;

use fnsmith_sdk::names::Check;

use super::field::{Field, check};

pub(super) const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

pub(super) fn port_name(name: &str) -> Check {
    let is_word = name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-');
    let has_letter = name.bytes().any(|b| b.is_ascii_lowercase());
    check(
        name.len() <= 15 && is_word && has_letter && name.split('-').all(|part| !part.is_empty()),
        "use up to 15 lower-case letters, digits and single `-`, with at least one letter; a number takes no quotes",
    )
}

/// A number that must be there.
pub(super) fn port_number(port: &Field<'_>) {
    port.required().within(1..=65535);
}

pub(super) fn port_number_or_name(port: &Field<'_>) {
    port_number(port);
    port.fits(port_name);
}

/// The server still takes leading zeros.
pub(super) fn parse_address(text: &str) -> Option<IpAddr> {
    let (start, dotted) = text.split_at(text.rfind(':').map_or(0, |colon| colon + 1));
    let without_zeros = |part: &str| match part.parse::<u32>() {
        Ok(number) if dotted.contains('.') && !part.starts_with('+') => number.to_string(),
        _ => part.into(),
    };
    let parts: Vec<_> = dotted.split('.').map(without_zeros).collect();
    format!("{start}{}", parts.join(".")).parse().ok()
}

pub(super) fn address(text: &str) -> Check {
    check(parse_address(text).is_some(), "give an IP address")
}

pub(super) fn address_range(text: &str) -> Check {
    let fits = text.trim().split_once('/').and_then(|(address, bits)| {
        let most = parse_address(address).map(|_| if address.contains(':') { 128 } else { 32 })?;
        Some(bits.parse::<u8>().ok()? <= most)
    });
    check(fits == Some(true), "give a range such as `192.0.2.0/24`")
}
