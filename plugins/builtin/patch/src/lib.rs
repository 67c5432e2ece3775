//! Changes and adds resources as its config says.

mod apply;
mod config;
mod cron_job;
mod drops;
mod edit;
mod images;
mod template;

use fnsmith_runtime as _;
use fnsmith_sdk::{Description, Diagnostic, Plugin, Result, Review, Severity, Step};

use crate::{apply::Run, config::Config};

struct Patcher;

impl Plugin for Patcher {
    type Config = Config;

    fn describe() -> Description {
        fnsmith_cel::start();
        Description::transform("patch", env!("CARGO_PKG_VERSION"))
    }

    fn prepare(config: &mut Config) -> Result<()> {
        config.compile().map(drop)
    }

    fn review(mut config: Config) -> Review {
        config.compile().unwrap_or_default()
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let mut run = Run::new(&config.templates);
        let invalid_before = images::invalid(step);
        for (index, patch) in config.patches.iter().enumerate() {
            let placed = |mut finding: Diagnostic| {
                finding.message = format!("patches[{index}]: {}", finding.message);
                let lacks_reason = finding.severity == Severity::Error && finding.reason.is_none();
                if lacks_reason { finding.reason("PatchFailed") } else { finding }
            };
            step.begin(&format!("patches[{index}]"));
            let applied = run.apply(patch, step);
            // An object that could not be read is often why a patch fails.
            run.evaluator.report(step);
            for finding in applied.map_err(placed)? {
                step.report(placed(finding));
            }
        }
        for image in images::invalid(step).difference(&invalid_before) {
            step.report(images::warning(image));
        }
        Ok(())
    }
}

fnsmith_sdk::export!(Patcher);

#[cfg(test)]
mod tests;
