//! How a Function stands with each rule that it breaks.

use fnsmith_sdk::{Diagnostic, Exception};

use crate::{
    finding::{Audit, Finding},
    rendered::Rendered,
};

/// Where a rule has found several things, the last of these counts.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Audited,
    Warned,
    Excepted,
    Denied,
}

#[derive(Clone, Copy, Debug)]
pub struct Ruling<'a> {
    pub plugin: &'a str,
    pub rule: &'a str,
    pub verdict: Verdict,
    pub diagnostic: &'a Diagnostic,
    pub exception: Option<&'a Exception>,
}

impl<'a> Ruling<'a> {
    fn of(finding: &'a Finding, verdict: Verdict, exception: Option<&'a Exception>) -> Option<Self> {
        let Finding { plugin, diagnostic } = finding;
        Some(Self { plugin: plugin.as_deref()?, rule: diagnostic.rule.as_deref()?, verdict, diagnostic, exception })
    }
}

impl Rendered {
    /// One for each rule that the Function breaks.
    pub fn rulings(&self) -> Vec<Ruling<'_>> {
        let reported = self.findings.iter().filter_map(|finding| {
            Ruling::of(finding, if finding.is_error() { Verdict::Denied } else { Verdict::Warned }, None)
        });
        let audited = self.audits.iter().filter_map(|Audit { finding, exception }| {
            let verdict = if exception.is_some() { Verdict::Excepted } else { Verdict::Audited };
            Ruling::of(finding, verdict, exception.as_ref())
        });
        let mut rulings: Vec<_> = reported.chain(audited).collect();
        rulings.sort_by_key(|ruling| (ruling.plugin, ruling.rule, std::cmp::Reverse(ruling.verdict)));
        rulings.dedup_by_key(|ruling| (ruling.plugin, ruling.rule));
        rulings
    }
}
