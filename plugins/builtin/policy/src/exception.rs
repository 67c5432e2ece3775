//! One of `exceptions`: whom it is for, and until when.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use fnsmith_sdk::{Diagnostic, Function, Result, Rule, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    /// The name of one of this plugin's rules or admission policies.
    rule: String,
    /// Without it, every namespace.
    namespace: Option<String>,
    /// A Function's name. Without it, every Function of the namespace.
    name: Option<String>,
    /// The last day, in UTC, such as 2027-01-31; or the moment at which it ends, such as 2027-01-31T17:00:00+01:00.
    until: String,
    /// Why it is granted.
    reason: String,
}

/// An exception, as the host is told of it.
pub(crate) struct Granted {
    pub(crate) exception: fnsmith_sdk::Exception,
    pub(crate) ends: DateTime<Utc>,
}

pub(crate) fn moment(text: &str) -> Option<DateTime<Utc>> {
    Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc())
}

pub(crate) fn text(moment: DateTime<Utc>) -> String {
    moment.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// Of the Function's exceptions from `rule`, the one that ends last.
pub(crate) fn longest(exceptions: &[Exception], rule: &str, function: &Function) -> Option<Granted> {
    let fits = |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|wanted| wanted == actual);
    let is_its_own = |exception: &&Exception| {
        exception.rule == rule
            && fits(&exception.namespace, function.namespace())
            && fits(&exception.name, function.name())
    };
    exceptions.iter().filter(is_its_own).filter_map(Exception::granted).max_by_key(|granted| granted.ends)
}

impl Exception {
    /// Checks it, and lists it with its rule.
    pub(crate) fn add_to(&self, rules: &mut [Rule], at: &str) -> Result<()> {
        self.check_subject(at)?;
        if self.reason.trim().is_empty() {
            return Err(Diagnostic::error("the reason is empty")
                .at(format!("{at}.reason"))
                .help("say why it is granted"));
        }
        let Some(Granted { exception, .. }) = self.granted() else {
            let error = Diagnostic::error(format!("`{}` is no date", self.until)).at(format!("{at}.until"));
            return Err(error.help("write it like `2027-01-31`, or like `2027-01-31T17:00:00Z`"));
        };
        let Some(position) = rules.iter().position(|rule| rule.name == self.rule) else {
            let names: Vec<_> = rules.iter().map(|rule| rule.name.as_str()).collect();
            let error = Diagnostic::error(format!("this plugin has no rule `{}`", self.rule)).at(format!("{at}.rule"));
            return Err(error.help(format!("remove the exception, or name one of these: {}", names.join(", "))));
        };
        rules[position].exceptions.push(exception);
        Ok(())
    }

    fn check_subject(&self, at: &str) -> Result<()> {
        let invalid = |key: &str, value: &str, help: &str| {
            Diagnostic::error(format!("`{value}` is no valid {key}")).at(format!("{at}.{key}")).help(help)
        };
        if let Some(namespace) = &self.namespace {
            names::dns_label(namespace).map_err(|help| invalid("namespace", namespace, help))?;
        }
        let Some(name) = &self.name else { return Ok(()) };
        names::object_name(name).map_err(|help| invalid("name", name, help))?;
        if self.namespace.is_none() {
            let error = Diagnostic::error(format!("a Function in any namespace could take the name `{name}`"));
            return Err(error.at(format!("{at}.name")).help("add its `namespace`"));
        }
        Ok(())
    }

    /// `None` if `until` is no date.
    fn granted(&self) -> Option<Granted> {
        let day_after = || moment(&format!("{}T00:00:00Z", self.until))?.checked_add_signed(TimeDelta::days(1));
        let ends = moment(&self.until).or_else(day_after)?;
        let mut exception = fnsmith_sdk::Exception::new(&self.until, &text(ends), &self.reason);
        (exception.namespace, exception.name) = (self.namespace.clone(), self.name.clone());
        Some(Granted { exception, ends })
    }
}
