"""What `review` works on."""

from ._description import Description
from ._diagnostic import Diagnostic


class Review:
    """What a plugin says of a config. The SDK makes it, and passes it to `review`."""

    __slots__ = ("_warnings", "description")

    description: Description
    """What the plugin is with this config. It starts as the plugin's own description.

    To change it: `review.description = replace(review.description, role="policy")`,
    with `replace` from `dataclasses`.
    """

    def __init__(self, description: Description, warnings: list[Diagnostic]) -> None:
        self.description = description
        self._warnings = warnings

    def warn(
        self, message: str, *, field: str | None = None, help: str | None = None
    ) -> None:
        """Tells whoever wrote the config. `field` is a path in the config."""
        self._warnings.append(Diagnostic("warning", message, field, help))
