"""What `run` works on."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum
from typing import Literal, TypeAlias

from ._diagnostic import Diagnostic
from ._json import Object, dig
from ._workload import Workload, workloads_among


class Missing(Enum):
    """Why a lookup gave no object. Both are false in an `if`."""

    ABSENT = "absent"
    """The cluster has no such object."""
    UNKNOWN = "unknown"
    """The host cannot tell: offline, the object is not among the inputs."""

    def __bool__(self) -> Literal[False]:
        return False


# It takes apiVersion, kind, namespace and name.
Host: TypeAlias = Callable[[str, str, str, str], Object | Missing]


class Step:
    """One plugin's turn at one Function. The SDK makes it, and passes it to `run`."""

    # With slots, setting a misspelt attribute is an error and does not go unnoticed.
    __slots__ = ("_diagnostics", "_host", "_now", "function", "resources")

    function: Object
    """The Function. Its metadata has only name, namespace, labels and annotations."""
    resources: list[Object]
    """The resources so far; none, for a render plugin.

    Change them in place. To remove some, assign a list without them.
    """

    def __init__(
        self,
        function: Object,
        resources: list[Object],
        now: datetime | None,
        host: Host,
        diagnostics: list[Diagnostic],
    ) -> None:
        self.function = function
        self.resources = resources
        self._now = now
        self._host = host
        self._diagnostics = diagnostics

    @property
    def workloads(self) -> list[Workload]:
        """The resources that have a pod template.

        The list is a new one, so a loop over it may add and remove resources.
        """
        return workloads_among(self.resources)

    @property
    def now(self) -> datetime | None:
        """The time of this render, with its time zone.

        Only a policy is told, since what other steps make must not change by itself.
        """
        return self._now

    def add(self, resource: Object) -> None:
        """Adds a resource. The host sets its namespace and owner."""
        if not isinstance(resource, dict):
            found = type(resource).__name__
            raise TypeError(f"a resource must be a dict, not `{found}`")
        self.resources.append(resource)

    def lookup(
        self, api_version: str, kind: str, name: str, *, namespace: str | None = None
    ) -> Object | Missing:
        """Reads one object. The Function is rendered again when the answer changes.

        The default namespace is the Function's own. Give "" for a cluster-scoped kind.
        A Secret comes without its values.

        It raises a `Refusal` with the reason `LookupDenied` if the plugin has no grant,
        or the operator no permission.
        """
        if namespace is None:
            namespace = dig(self.function, "metadata", "namespace") or ""
        # Anything but UTF-8 text would end the call in the bindings, with no line shown.
        for part in (api_version, kind, namespace, name):
            if not isinstance(part, str):
                raise TypeError(f"a lookup takes strings, not {part!r}")
            part.encode()
        return self._host(api_version, kind, namespace, name)

    def warn(
        self, message: str, *, field: str | None = None, help: str | None = None
    ) -> None:
        """Tells the Function's owner, and carries on.

        `field` is a path in the Function, such as `spec.image`. `help` is the remedy.
        """
        self._diagnostics.append(Diagnostic("warning", message, field, help))

    def deny(
        self,
        message: str,
        *,
        field: str | None = None,
        help: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Refuses the Function, but carries on, so that several errors can be told.

        The arguments are those of `Refusal`, which stops.
        """
        self._diagnostics.append(Diagnostic("error", message, field, help, reason))
