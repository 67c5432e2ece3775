//! ValidatingAdmissionPolicies, run as the API server would run them on the creation of each resource and its pod.

mod document;
mod judge;
mod load;
mod lookups;
mod matching;
mod params;
mod request;
mod sources;

use fnsmith_cel::Evaluator;
use fnsmith_sdk::{Result, Step};

pub(crate) use self::{document::Policy, load::load};
use self::{judge::Judge, request::Request};
use crate::breach::Breach;

/// It fails only if the host cannot answer a lookup, which no `failurePolicy` may hide.
pub(crate) fn check<'a>(policies: &'a [Policy], evaluator: &mut Evaluator, step: &mut Step) -> Result<Vec<Breach<'a>>> {
    // It would parse every resource.
    if policies.is_empty() {
        return Ok(Vec::new());
    }
    let is_matched = |api_version: &str, kind: &str| {
        policies.iter().any(|policy| policy.spec.match_constraints.names_resource(api_version, kind))
    };
    let requests = Request::all(step, is_matched);
    let mut judge = Judge::new(evaluator, step);
    let mut breaches = Vec::new();
    for policy in policies {
        breaches.extend(judge.policy(policy, &requests)?);
    }
    judge.into_warnings().into_iter().for_each(|warning| step.report(warning));
    Ok(breaches)
}

#[cfg(test)]
mod tests;
