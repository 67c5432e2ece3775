"""Errors and warnings."""

from dataclasses import dataclass
from typing import Literal

from ._json import Object


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning: the place, the cause and the remedy."""

    severity: Literal["error", "warning"]
    """After an error, nothing of the Function is written."""
    message: str
    """What is wrong."""
    field: str | None = None
    """A path in the Function, or in the config while that is checked."""
    help: str | None = None
    """What to do about it."""
    reason: str | None = None
    """One CamelCase word for the Function's condition, such as `SecretMissing`."""

    def __str__(self) -> str:
        """Gives `field: message; help`."""
        place = f"{self.field}: " if self.field else ""
        remedy = f"; {self.help}" if self.help else ""
        return f"{place}{self.message}{remedy}"


class Refusal(Exception):
    """Raise it to refuse a config or a Function, and stop.

        raise Refusal("the tag can change", field="spec.image", help="pin it")

    The arguments are those of a `Diagnostic`. In a policy's `run`, the default reason
    is `PolicyDenied`. Any other exception means that the plugin itself has failed.
    """

    diagnostic: Diagnostic
    """The error that the host is told."""

    def __init__(
        self,
        message: str,
        *,
        field: str | None = None,
        help: str | None = None,
        reason: str | None = None,
    ) -> None:
        self.diagnostic = Diagnostic("error", message, field, help, reason)
        super().__init__(str(self.diagnostic))


def diagnostic_json(diagnostic: Diagnostic) -> Object:
    """The diagnostic as the host reads it."""
    parts = vars(diagnostic).items()
    return {key: _as_text(part) for key, part in parts if part is not None}


def _as_text(part: object) -> str:
    # The host drops a whole report for one part that is not UTF-8 text.
    return str(part).encode(errors="backslashreplace").decode()
