"""What `status` works on."""

from dataclasses import dataclass, field, fields

from ._json import Object


@dataclass(frozen=True, kw_only=True)
class Observed:
    """What the operator saw and did. A render plugin makes the status of it.

    From `failure` to `drift`, each is None or has a `reason` and a `message`.
    To test a status function, call it with an `Observed` that has what it reads.
    """

    function: Object = field(default_factory=dict)
    """The Function, as `run` gets it."""
    usual_status: Object = field(default_factory=dict)
    """A whole status to add to: `observedGeneration` and the usual `conditions`."""
    generation: int = 0
    """The Function's `metadata.generation`."""
    previous: Object = field(default_factory=dict)
    """Its status so far."""
    now: str = ""
    """The time, in RFC 3339. Use it only for a change, or the status never settles."""
    children: list[Object] = field(default_factory=list)
    """Its live children, with their status."""
    lookups: list[Object] = field(default_factory=list)
    """What its steps found: apiVersion, kind, namespace, name and generation."""
    failure: Object | None = None
    """Why it is not deployed as written, or its pods have missed their deadline."""
    waiting: Object | None = None
    """What the operator waits for, its pods included."""
    unready: Object | None = None
    """Why it is not ready, although nothing has failed and nothing is waited for."""
    idle: Object | None = None
    """Set while all its workloads are scaled to zero."""
    suspended: Object | None = None
    """Why the operator leaves its children alone."""
    drift: Object | None = None
    """Drift that is reported and not repaired."""
    warnings: list[str] = field(default_factory=list)
    """Up to 8 of its warnings."""


_NAMES = [known.name for known in fields(Observed)]


def read_observed(document: Object) -> Observed:
    """Reads the host's document, which may have keys that this SDK does not know."""
    sent: Object = document | {"usual_status": document.get("usualStatus")}
    known = {name: sent[name] for name in _NAMES if sent.get(name) is not None}
    return Observed(**known)
