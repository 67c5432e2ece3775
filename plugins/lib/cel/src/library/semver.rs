//! Kubernetes's functions on semantic versions.

use cel::{
    Env, add_member_overload, add_overload,
    common::types::{CelBool, CelInt, CelString},
};

use super::call::{Added, Outcome, failure};
use crate::opaque::opaque;

/// It has no build metadata, which counts in no comparison.
#[derive(Clone, Debug, PartialEq)]
struct Version(semver::Version);

opaque!(Version, "kubernetes.Semver");

pub(super) fn add(env: &mut Env) -> Added {
    add_overload!(env, fn strict: (CelString) -> Result<Version>, name = "semver")?;
    add_overload!(env, fn parse: (CelString, CelBool) -> Result<Version>, name = "semver")?;
    add_overload!(env, fn is_strict: (CelString) -> CelBool, name = "isSemver")?;
    add_overload!(env, fn is_semver: (CelString, CelBool) -> CelBool)?;
    add_member_overload!(env, fn major: (Version) -> CelInt)?;
    add_member_overload!(env, fn minor: (Version) -> CelInt)?;
    add_member_overload!(env, fn patch: (Version) -> CelInt)?;
    add_member_overload!(env, fn compare_to: (Version, Version) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Version, Version) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Version, Version) -> CelBool)
}

fn strict(text: &CelString<'_>) -> Outcome<Version> {
    parse(text, &false.into())
}

fn parse(text: &CelString<'_>, normalizes: &CelBool) -> Outcome<Version> {
    let text = text.inner();
    let full = if *normalizes.inner() { normalized(text) } else { text.into() };
    match semver::Version::parse(&full) {
        Ok(version) => Ok(Version(semver::Version { build: semver::BuildMetadata::EMPTY, ..version })),
        Err(error) => Err(failure(format!("`{text}` is no semantic version: {error}"))),
    }
}

/// Without a leading `v` or leading zeros, and with all three numbers.
fn normalized(text: &str) -> String {
    let mut parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_zeros).collect();
    parts.resize(3, "0".into());
    parts.join(".")
}

fn without_zeros(part: &str) -> String {
    match part.trim_start_matches('0') {
        _ if part.len() < 2 => part.into(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.into(),
        rest => format!("0{rest}"),
    }
}

fn is_strict(text: &CelString<'_>) -> CelBool {
    strict(text).is_ok().into()
}

fn is_semver(text: &CelString<'_>, normalizes: &CelBool) -> CelBool {
    parse(text, normalizes).is_ok().into()
}

fn major(version: &Version) -> CelInt {
    version.0.major.cast_signed().into()
}

fn minor(version: &Version) -> CelInt {
    version.0.minor.cast_signed().into()
}

fn patch(version: &Version) -> CelInt {
    version.0.patch.cast_signed().into()
}

fn compare_to(version: &Version, other: &Version) -> CelInt {
    (version.0.cmp(&other.0) as i64).into()
}

fn is_greater_than(version: &Version, other: &Version) -> CelBool {
    (version.0 > other.0).into()
}

fn is_less_than(version: &Version, other: &Version) -> CelBool {
    (version.0 < other.0).into()
}
