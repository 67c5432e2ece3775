//! A broken rule, and what follows from it.

use chrono::{DateTime, TimeDelta, Utc};
use fnsmith_sdk::{Action, Diagnostic, Severity, Step};

use crate::exception::{self, Exception, Granted};

/// The rule works, and says no.
pub(crate) const DENIED: &str = "PolicyDenied";

/// How long before an exception's end the Function's owner is warned.
const NOTICE: TimeDelta = TimeDelta::days(7);

/// The finding for an expression that cannot be evaluated.
pub(crate) fn failure(error: &Diagnostic) -> Diagnostic {
    Diagnostic::error(error.to_string()).reason("PolicyFailed")
}

pub(crate) struct Breach<'a> {
    /// What kind of rule it is, in words.
    pub(crate) noun: &'static str,
    pub(crate) name: &'a str,
    pub(crate) action: Action,
    /// The rule's own message, with the reason that a denial would have.
    pub(crate) finding: Diagnostic,
}

impl Breach<'_> {
    pub(crate) fn enforce(&self, exceptions: &[Exception], step: &mut Step) {
        let now = step.now().and_then(exception::moment);
        match (exception::longest(exceptions, self.name, &step.function), now) {
            (Some(granted), Some(now)) if now < granted.ends => self.excuse(granted, now, step),
            (granted, _) => self.act(granted, step),
        }
    }

    fn act(&self, ended: Option<Granted>, step: &mut Step) {
        let rule = self.title();
        let mut finding = match self.action {
            Action::Audit => self.note(&format!("{rule} is broken")),
            Action::Warn => self.note(&format!("{rule} warns")),
            _ => self.introduced(&format!("denied by {rule}")),
        };
        if let Some(Granted { exception, .. }) = ended {
            finding = finding.help(format!("its exception, until {}, has ended", exception.until));
        }
        match self.action {
            Action::Audit => step.audit(finding, None),
            _ => step.report(finding),
        }
    }

    fn excuse(&self, Granted { exception, ends }: Granted, now: DateTime<Utc>, step: &mut Step) {
        let rule = self.title();
        let notice = ends - NOTICE;
        step.render_again_at(exception::text(if now < notice { notice } else { ends }));
        if now >= notice && self.action != Action::Audit {
            let then = if self.action == Action::Warn { "warns" } else { "denies" };
            // It names no days that are left, since a new text would be a new event.
            let words = format!("the exception from {rule} lasts only until {}, and then it {then}", exception.until);
            step.report(self.note(&words).reason("ExceptionEnding"));
        }
        step.audit(self.note(&format!("{rule} is broken")), Some(exception));
    }

    fn title(&self) -> String {
        format!("the {} `{}`", self.noun, self.name)
    }

    fn introduced(&self, words: &str) -> Diagnostic {
        let mut finding = self.finding.clone().rule(self.name);
        finding.message = format!("{words}: {}", finding.message);
        finding
    }

    /// A finding that refuses nothing.
    fn note(&self, words: &str) -> Diagnostic {
        let mut finding = self.introduced(words);
        (finding.severity, finding.reason) = (Severity::Warning, None);
        finding
    }
}
