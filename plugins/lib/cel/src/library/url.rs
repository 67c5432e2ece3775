//! Kubernetes's functions on URLs.
//!
//! They read a URL as Go does. Rust's `url` crate follows browsers, which rewrite hosts, ports and paths.

use std::collections::HashMap;

use cel::{
    Env, add_member_overload, add_overload,
    common::{
        types::{CelBool, CelMap, CelMapKey, CelString},
        value::Val,
    },
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::call::{Added, Outcome, failure, text, texts};
use crate::opaque::opaque;

/// Besides letters and digits, the marks that each part may have as they are.
const HOST_MARKS: &str = "-_.~!$&'()*+,;=:[]<>\"%";
const USER_MARKS: &str = "-_.~!$&'()*+,;=:@%";
const PATH_MARKS: &str = "-_.~!$&'()*+,;=:@[]/%";

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

#[derive(Clone, Debug, Default, PartialEq)]
struct Url {
    scheme: String,
    user: String,
    /// With its port.
    host: String,
    /// As it was written.
    path: String,
    query: String,
    fragment: String,
    /// What follows the scheme if that is no path, as in `mailto:a@example.com`.
    opaque: String,
}

opaque!(Url, "kubernetes.URL");

pub(super) fn add(env: &mut Env) -> Added {
    add_overload!(env, fn url: (CelString) -> Result<Url>)?;
    add_overload!(env, fn is_url: (CelString) -> CelBool, name = "isURL")?;
    add_member_overload!(env, fn get_scheme: (Url) -> CelString)?;
    add_member_overload!(env, fn get_host: (Url) -> CelString)?;
    add_member_overload!(env, fn get_hostname: (Url) -> CelString)?;
    add_member_overload!(env, fn get_port: (Url) -> CelString)?;
    add_member_overload!(env, fn get_escaped_path: (Url) -> CelString)?;
    add_member_overload!(env, fn get_query: (Url) -> CelMap)
}

/// Whether `text` is an absolute URL or an absolute path. As in an HTTP request, `#` and a leading `//` mean nothing.
pub(super) fn is_request_uri(text: &str) -> bool {
    let is_absolute = text == "*" || text.starts_with('/') || split_scheme(text).is_some();
    is_absolute && parse(text, true).is_some()
}

fn is_url(text: &CelString<'_>) -> CelBool {
    is_request_uri(text.inner()).into()
}

fn url(text: &CelString<'_>) -> Outcome<Url> {
    let text = text.inner();
    let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
    match parse(before, false).filter(|_| is_request_uri(text) && has_valid_escapes(fragment)) {
        Some(url) => Ok(Url { fragment: fragment.into(), ..url }),
        None => Err(failure(format!("`{text}` is no absolute URL or absolute path"))),
    }
}

fn parse(text: &str, is_request: bool) -> Option<Url> {
    if text.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let (scheme, rest) = split_scheme(text).unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = Url { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Url::default() };
    if !scheme.is_empty() && !rest.starts_with('/') {
        return Some(Url { opaque: rest.into(), ..url });
    }
    let may_have_host = !scheme.is_empty() || !is_request && !rest.starts_with("///");
    let path = match rest.strip_prefix("//").filter(|_| may_have_host) {
        Some(rest) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            if !is_made_of(user, USER_MARKS) || !has_valid_escapes(user) || !is_host(host) {
                return None;
            }
            (url.user, url.host) = (user.into(), percent_decode_str(host).decode_utf8_lossy().into());
            path
        }
        None => rest,
    };
    has_valid_escapes(path).then(|| Url { path: path.into(), ..url })
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_scheme = |scheme: &str| scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of(scheme, "+-.");
    text.split_once(':').filter(|(scheme, _)| is_scheme(scheme))
}

fn is_host(host: &str) -> bool {
    let port = match host.strip_prefix('[').map(|rest| rest.rsplit_once(']')) {
        Some(None) => return false,
        Some(Some((address, port))) => {
            let address = address.split_once("%25").map_or(address, |(address, _zone)| address);
            if address.parse::<std::net::Ipv6Addr>().is_err() {
                return false;
            }
            port
        }
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    let is_port = port.is_empty() || port.strip_prefix(':').is_some_and(is_number);
    // Only what is not ASCII may be escaped, and the `%` before a zone.
    let mut escapes = host.split('%').skip(1);
    let are_needed = escapes.all(|escape| escape.starts_with("25") || escape.starts_with(|c: char| c >= '8'));
    let ascii: String = host.chars().filter(char::is_ascii).collect();
    is_port && are_needed && has_valid_escapes(host) && is_made_of(&ascii, HOST_MARKS)
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn has_valid_escapes(text: &str) -> bool {
    let is_hex = |pair: &str| pair.bytes().all(|b| b.is_ascii_hexdigit());
    text.split('%').skip(1).all(|escape| escape.get(..2).is_some_and(is_hex))
}

fn get_scheme(url: &Url) -> CelString<'static> {
    text(&url.scheme)
}

fn get_host(url: &Url) -> CelString<'static> {
    text(&url.host)
}

fn host_and_port(url: &Url) -> (&str, &str) {
    url.host.rsplit_once(':').filter(|(_, port)| is_number(port)).unwrap_or((&url.host, ""))
}

fn get_hostname(url: &Url) -> CelString<'static> {
    let (name, _) = host_and_port(url);
    text(name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name))
}

fn get_port(url: &Url) -> CelString<'static> {
    text(host_and_port(url).1)
}

fn get_escaped_path(url: &Url) -> CelString<'static> {
    if is_made_of(&url.path, PATH_MARKS) {
        return text(&url.path);
    }
    let bytes: Vec<u8> = percent_decode_str(&url.path).collect();
    text(percent_encode(&bytes, ESCAPED_IN_PATH).to_string())
}

/// A pair with a `;` or a bad escape is left out.
fn get_query(url: &Url) -> CelMap<'static> {
    let decoded = |part: &str| percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into_owned();
    let mut values: HashMap<String, Vec<String>> = HashMap::new();
    for pair in url.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';') && has_valid_escapes(pair)) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(decoded(key)).or_default().push(decoded(value));
    }
    let entries =
        values.into_iter().map(|(key, values)| (CelMapKey::from(key), Box::new(texts(values)) as Box<dyn Val>));
    CelMap::from(entries.collect::<HashMap<_, _>>())
}
