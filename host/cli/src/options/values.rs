//! Reads the values of flags.

use std::time::Duration;

use jiff::Timestamp;

pub(super) fn date(text: &str) -> Result<Timestamp, &'static str> {
    let parsed = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    parsed.map_err(|_| "write a date such as `2027-02-01`, or a time such as `2027-02-01T12:00:00Z`")
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
    let millis = units
        .into_iter()
        .find_map(|(unit, scale)| Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * scale));
    millis
        .filter(|millis| *millis > 0)
        .map(Duration::from_millis)
        .ok_or_else(|| "write a time such as `500ms`, `2s` or `5m`".into())
}

pub(crate) fn namespace(text: &str) -> Result<String, &'static str> {
    fnsmith_sdk::names::dns_label(text).map(|()| text.into())
}
