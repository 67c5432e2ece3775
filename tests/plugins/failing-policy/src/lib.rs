//! A policy that cannot do its job, and says so with a reason of its own.

use fnsmith_sdk::{Description, Diagnostic, NoConfig, Plugin, Result, Step};

struct FailingPolicy;

impl Plugin for FailingPolicy {
    type Config = NoConfig;

    fn describe() -> Description {
        Description::policy("failing-policy", "1.0.0")
    }

    fn run(_: &NoConfig, _: &mut Step) -> Result<()> {
        Err(Diagnostic::error("the table of rules is unreadable").reason("TableBroken"))
    }
}

fnsmith_sdk::export!(FailingPolicy);
