//! Kubernetes's named formats, such as `format.dns1123Label()`.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use cel::{
    Env, add_member_overload, add_overload,
    common::{
        types::{CelOptional, CelString},
        value::CowVal,
    },
};
use fnsmith_sdk::names::{self, Check};

use super::{
    call::{Added, texts},
    url::is_request_uri,
};
use crate::opaque::opaque;

type Rule = fn(&str) -> Check;

const FORMATS: [(&str, Rule); 13] = [
    ("dns1123Label", names::dns_label),
    ("dns1123Subdomain", names::object_name),
    ("dns1035Label", names::service_name),
    ("qualifiedName", names::label_key),
    ("dns1123LabelPrefix", |text| names::dns_label(&completed(text))),
    ("dns1123SubdomainPrefix", |text| names::object_name(&completed(text))),
    ("dns1035LabelPrefix", |text| names::service_name(&completed(text))),
    ("labelValue", names::label_value),
    ("uri", |text| check(is_request_uri(text), "write an absolute URL or an absolute path")),
    ("uuid", |text| check(is_uuid(text), "write 32 hexadecimal digits, in groups of 8, 4, 4, 4 and 12")),
    ("byte", |text| check(is_base64(text), "write base64, with its padding")),
    ("date", |text| check(is_date(text), "write a date such as 2030-01-31")),
    ("datetime", |text| check(is_date_and_time(text), "write a time such as 2030-01-31T12:00:00Z")),
];

/// An index into [`FORMATS`].
#[derive(Clone, Debug, PartialEq)]
struct Format(usize);

opaque!(Format, "kubernetes.NamedFormat");

pub(super) fn add(env: &mut Env) -> Added {
    for (index, (name, _)) in FORMATS.iter().enumerate() {
        let name = format!("format.{name}");
        env.add_overload_with(&name, &name, Vec::new(), move |_| Ok(CowVal::owned(Format(index))))?;
    }
    add_overload!(env, fn named: (CelString) -> CelOptional, name = "format.named")?;
    add_member_overload!(env, fn validate: (Format, CelString) -> CelOptional)
}

fn named(name: &CelString<'_>) -> CelOptional<'static> {
    let index = FORMATS.iter().position(|(known, _)| *known == name.inner());
    index.map_or_else(CelOptional::none, |index| CelOptional::of(Box::new(Format(index))))
}

/// None if the text fits, and else a list with the rule that it breaks.
fn validate(format: &Format, text: &CelString<'_>) -> CelOptional<'static> {
    let (_, rule) = FORMATS[format.0];
    rule(text.inner()).map_or_else(|broken| CelOptional::of(Box::new(texts([broken]))), |()| CelOptional::none())
}

fn check(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

/// A prefix may end in `-`. Kubernetes puts one letter in the place of that and of the character before it.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-').filter(|rest| !rest.is_empty()).and_then(|rest| rest.get(..rest.len() - 1)) {
        Some(start) => format!("{start}a"),
        None => prefix.into(),
    }
}

/// Each `-` may be left out.
fn is_uuid(text: &str) -> bool {
    fn after_group(rest: &str, length: usize) -> Option<&str> {
        let (group, rest) = rest.split_at_checked(length)?;
        group.bytes().all(|b| b.is_ascii_hexdigit()).then_some(rest)
    }
    let mut rest = after_group(text, 8);
    for length in [4, 4, 4, 12] {
        rest = rest.and_then(|rest| after_group(rest.strip_prefix('-').unwrap_or(rest), length));
    }
    rest == Some("")
}

fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    !text.is_empty() && GeneralPurpose::new(&alphabet::STANDARD, config).decode(text).is_ok()
}

fn is_date(text: &str) -> bool {
    is_date_and_time(&format!("{text}T00:00:00Z"))
}

fn is_date_and_time(text: &str) -> bool {
    let is_leap_second = text.get(17..19) == Some("60");
    !text.contains(' ') && !is_leap_second && chrono::DateTime::parse_from_rfc3339(text).is_ok()
}
