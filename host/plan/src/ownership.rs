//! Whose a live object is. One field manager serves all Functions, so the server cannot tell.

use fnsmith_object::{Cause, Object, Owner, Reason, Treatment, selector::Selector};
use serde_json::Value;

use crate::{
    adoption::managing_tool,
    claim::Claim,
    fields,
    marks::{OPERATOR_ANNOTATION, SHARD_ANNOTATION},
    outcome::Obstacle,
    restore,
};

#[derive(Eq, PartialEq)]
pub(crate) enum Standing {
    /// An fnsmith wrote it.
    Managed,
    /// Another controller or a person made it, and it may be taken over.
    Inherited,
    /// This installation wrote it for a Function of the same name, and it has lost its owner reference.
    Orphaned,
    /// It comes from another Function, by a swap of names.
    Swapped,
}

/// The uid of a child's Function. A child that is kept names it only in an annotation.
pub fn function_uid(child: &Value) -> Option<&str> {
    let is_known = child.controller().is_some() || Treatment::Keep.applies_to(child);
    restore::earlier_uid(child).filter(|_| is_known)
}

pub(crate) fn standing(rendered: &Value, live: &Value, claim: &Claim<'_>) -> Result<Standing, Obstacle> {
    let id = live.id();
    let function = claim.function;
    if live.is_being_deleted() {
        let message = format!("{id} is being deleted, and is made again once it is gone");
        return Err(Obstacle::Terminating(Cause::new(Reason::ChildTerminating, message)));
    }
    let operator = live.annotation(OPERATOR_ANNOTATION);
    let conflict = |message: String| Err(Obstacle::Conflict(Cause::new(Reason::ResourceExists, message)));
    let is_function = |owner: Owner<'_>| owner.uid == function.uid();
    // A Function that was deleted and made again keeps the children that the collector has not reached.
    let is_namesake = |owner: Owner<'_>| owner.name == function.name() && owner.group_kind() == function.group_kind();
    let identity = claim.identity_for(Some(live));
    let our_namespace = installation(identity);
    let is_ours = operator.is_some_and(|operator| installation(operator) == our_namespace);
    // An orphan may have been given to a deployment tool since. Some renderers copy such a tool's marks from the Function.
    let is_given_away = || managing_tool(live).is_some() && managing_tool(rendered).is_none();
    match live.controller() {
        Some(owner) if is_function(owner) || operator.is_some() && is_namesake(owner) => {}
        Some(_) if claim.swapped.contains(&id.key()) => return Ok(Standing::Swapped),
        Some(Owner { kind, name, .. }) => {
            return conflict(format!("{id} already exists and belongs to {kind} `{name}`; rename one of them"));
        }
        None if is_ours
            && restore::was_made_for(live, function)
            && (!is_given_away() || function_uid(live) == Some(function.uid())) => {}
        None if live.owners().any(is_function) => return Ok(Standing::Inherited),
        None => {
            return match claim.adoption.allows(function, live) {
                Ok(()) => Ok(Standing::Inherited),
                Err(why) => conflict(format!("{id} already exists {why}")),
            };
        }
    }
    let Some(operator) = operator else { return Ok(Standing::Inherited) };
    if operator == identity || is_forged(live) || has_let_go(operator, live, claim) {
        let is_attached = live.controller().is_some() || function_uid(live) == Some(function.uid());
        return Ok(if is_attached { Standing::Managed } else { Standing::Orphaned });
    }
    let message = format!(
        "{id} is managed by the fnsmith `{operator}`, so `{identity}` leaves it alone; to move it, stop that one from watching the Function and annotate it with {OPERATOR_ANNOTATION}={our_namespace}"
    );
    Err(Obstacle::OtherOperator(Cause::new(Reason::OtherOperator, message)))
}

/// Why the Function is another fnsmith's, if one of its `children` shows that.
pub fn other_operator(children: &[Value], claim: &Claim<'_>) -> Option<Obstacle> {
    let mut obstacles = children.iter().filter_map(|child| standing(child, child, claim).err());
    obstacles.find(|obstacle| matches!(obstacle, Obstacle::OtherOperator(_)))
}

/// Whether somebody has changed the name of the operator by hand. That is drift, and must not end all repairs.
fn is_forged(live: &Value) -> bool {
    // Any fnsmith writes as the same field manager, and owns what it has written.
    let ours = fields::ours(live);
    ours.is_object() && ours["f:metadata"]["f:annotations"].get(format!("f:{OPERATOR_ANNOTATION}")).is_none()
}

/// The namespace of an operator, which its shards share.
fn installation(identity: &str) -> &str {
    identity.split('/').next().unwrap_or_default()
}

/// Whether `operator`, which last wrote `live`, no longer serves the Function.
fn has_let_go(operator: &str, live: &Value, claim: &Claim<'_>) -> bool {
    let its_selector = live.annotation(SHARD_ANNOTATION).and_then(|selector| selector.parse::<Selector>().ok());
    if its_selector.is_some_and(|selector| !selector.matches(claim.function.labels())) {
        return true;
    }
    let Some((our_namespace, _)) = claim.identity_for(Some(live)).split_once('/') else { return false };
    match operator.split_once('/') {
        Some((namespace, lease)) if namespace == our_namespace => !(claim.is_running)(lease),
        // We cannot see a Lease in another namespace, so the Function's owner must say so.
        _ => claim.function.annotation(OPERATOR_ANNOTATION) == Some(our_namespace),
    }
}
