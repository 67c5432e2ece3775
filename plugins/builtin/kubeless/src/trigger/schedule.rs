//! Checks a CronJob's schedule as the API server does, which uses the standard parser of robfig/cron 3.
//!
//! That parser takes some odd spellings, such as `*-5` and `1,,2`. They pass here too.

use fnsmith_sdk::{Diagnostic, Result};

const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
/// Go reads both the micro sign and the Greek letter mu.
const UNITS: [&str; 8] = ["ns", "us", "\u{b5}s", "\u{3bc}s", "ms", "s", "m", "h"];

/// One of a schedule's five fields.
struct Column {
    title: &'static str,
    least: i64,
    most: i64,
    /// They stand for `least` and the numbers after it.
    names: &'static [&'static str],
}

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const COLUMNS: [Column; 5] = [
    Column { title: "minute", least: 0, most: 59, names: &[] },
    Column { title: "hour", least: 0, most: 23, names: &[] },
    Column { title: "day of the month", least: 1, most: 31, names: &[] },
    Column { title: "month", least: 1, most: 12, names: &MONTHS },
    Column { title: "day of the week", least: 0, most: 6, names: &DAYS },
];

pub(super) fn check(schedule: &str) -> Result<()> {
    let refuse = |cause: &str, remedy: &str| Err(Diagnostic::error(format!("`{schedule}` {cause}")).help(remedy));
    if schedule.contains("TZ") {
        let remedy = "remove it, and set the CronJob's `spec.timeZone` with a `patch` plugin";
        return refuse("names a time zone, which Kubernetes does not take in a schedule", remedy);
    }
    if let Some(interval) = schedule.strip_prefix("@every ") {
        let remedy = "write one such as `@every 1h30m`, with the units h, m and s";
        return if is_duration(interval) { Ok(()) } else { refuse("has no valid interval", remedy) };
    }
    if schedule.starts_with('@') {
        let remedy = format!("use one of {}, or `@every 1h30m`", DESCRIPTORS.join(", "));
        return if DESCRIPTORS.contains(&schedule) { Ok(()) } else { refuse("is no known schedule", &remedy) };
    }
    let fields: Vec<_> = schedule.split_whitespace().collect();
    if fields.len() != COLUMNS.len() {
        let remedy = "give the minute, the hour, the day of the month, the month and the day of the week";
        return refuse(&format!("needs 5 fields, and has {}", fields.len()), remedy);
    }
    for (field, column) in fields.into_iter().zip(&COLUMNS) {
        if let Some(range) = field.split(',').find(|range| !range.is_empty() && !column.takes(range)) {
            return refuse(&format!("has `{range}` for the {}", column.title), &column.remedy());
        }
    }
    Ok(())
}

impl Column {
    /// `range` is `*`, `N` or `N-M`, perhaps with `/STEP`.
    fn takes(&self, range: &str) -> bool {
        let (span, step) = range.split_once('/').unwrap_or((range, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let is_whole = first == "*" || first == "?";
        let is_rising = matches!((self.number(first), self.number(last)), (Some(first), Some(last)) if first <= last);
        (is_whole || is_rising) && step.parse::<i64>().is_ok_and(|step| step > 0)
    }

    fn number(&self, text: &str) -> Option<i64> {
        let named = (self.least..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(text));
        let number = named.map(|(number, _)| number).or_else(|| text.parse().ok());
        number.filter(|number| !text.starts_with('-') && (self.least..=self.most).contains(number))
    }

    fn remedy(&self) -> String {
        let names = match self.names {
            [first, .., last] => format!(" or {first} to {last}"),
            _ => String::new(),
        };
        format!("use `*`, {} to {}{names}, or a rising range of those, perhaps with `/STEP`", self.least, self.most)
    }
}

/// Whether Go's `time.ParseDuration` reads it. One that overflows is left for the server to refuse.
fn is_duration(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return true;
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        if number.parse::<f64>().is_err() || !UNITS.contains(&unit) {
            return false;
        }
        if after.is_empty() {
            return true;
        }
        rest = after;
    }
}
