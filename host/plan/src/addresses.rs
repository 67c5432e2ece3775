//! What a Service's rendered spec says of its addresses.

use fnsmith_object::text;
use serde_json::Value;

pub(crate) const HEADLESS: &str = "None";

/// Empty if the server is to assign one.
pub(crate) fn first_address(spec: &Value) -> &str {
    spec["clusterIP"].as_str().unwrap_or(text(&spec["clusterIPs"][0]))
}

/// A headless Service with no selector has no address and no pods, so its IP families may change.
pub(crate) fn has_free_families(spec: &Value) -> bool {
    first_address(spec) == HEADLESS && spec["selector"].as_object().is_none_or(|labels| labels.is_empty())
}

/// The `ipFamilyPolicy` that a new Service would have.
pub(crate) fn family_policy(spec: &Value) -> &str {
    spec["ipFamilyPolicy"].as_str().unwrap_or(if has_free_families(spec) { "RequireDualStack" } else { "SingleStack" })
}
