//! What the operator writes on a child. Later releases read these, so none may change its meaning.

pub const FIELD_MANAGER: &str = "fnsmith";
/// On a child: the operator that manages it. On a Function: the namespace of the one that should.
pub const OPERATOR_ANNOTATION: &str = "fnsmith.dev/operator";
/// The Function that it was last written for, as `GROUP/KIND/NAME/UID`. It is no part of the applied hash.
pub const FUNCTION_ANNOTATION: &str = "fnsmith.dev/function";
/// The hash of what was last applied.
pub(crate) const APPLIED_ANNOTATION: &str = "fnsmith.dev/applied";
/// The replica count that was last rendered, which the live count may have moved from.
pub(crate) const FLOOR_ANNOTATION: &str = "fnsmith.dev/replicas-floor";
/// The `--selector` of the operator that manages it, by which another shard tells that the Function has left.
pub(crate) const SHARD_ANNOTATION: &str = "fnsmith.dev/shard-selector";
/// The last [move](crate::rollout::Mark) of its Function that wrote it. It is no part of the applied hash.
pub(crate) const MOVED_ANNOTATION: &str = "fnsmith.dev/moved";
/// The workload was taken over with a selector of its own, which cannot be changed.
pub(crate) const KEPT_SELECTOR_ANNOTATION: &str = "fnsmith.dev/kept-selector";
/// The uid of the Function that had it before a swap of names. It is no part of the applied hash.
pub(crate) const TAKEN_FROM_ANNOTATION: &str = "fnsmith.dev/taken-from";
