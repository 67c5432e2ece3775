"""The parts of a plugin."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from ._description import Description
from ._json import Object
from ._observed import Observed
from ._review import Review
from ._step import Step

Config = TypeVar("Config")


@dataclass(frozen=True)
class NoConfig:
    """The config of a plugin that takes none."""


@dataclass(frozen=True)
class Plugin(Generic[Config]):
    """One step of the pipeline. A project's app.py has one, under the name `plugin`.

    Its config is a dataclass, defined at the top level of a file. The host checks the
    `config` of plugin.yaml against it, and refuses unknown keys.

        @dataclass
        class Config:
            team: str
            tier: Literal["gold", "basic"] = "basic"
            zones: list[str] = field(default_factory=list)
            run_as: int | None = field(default=None, metadata={"key": "runAs"})

    - A field may be a str, int, float, bool, Any, Literal, dataclass, list[...] or
      dict[str, ...], or a union of these and None.
    - A field without a default is required.
    - A field's key is its name, unless its metadata has a `key`. Use that for a key in
      camelCase, or one that is no Python name, such as `from` or `example.com/team`.
    - A `description` in its metadata goes into the schema.
    - A field with `init=False` has no key. It is for `prepare` to fill, with anything
      that `pickle` can save.

    Each of its functions may raise a `Refusal`. Any other exception is reported with
    its line, and with the reason `PluginFailed`.
    """

    description: Description
    """Name, version, role, kinds and wanted lookups."""
    _: KW_ONLY
    config: type[Config]
    """The dataclass of its config, or `NoConfig`."""
    run: Callable[[Config, Step], None]
    """Does the work for one Function."""
    prepare: Callable[[Config], Config | None] | None = None
    """Checks and completes the config once, at load.

    It changes the config in place, or returns a new one. A refusal's field is a path in
    the config.
    """
    review: Callable[[Config, Review], None] | None = None
    """Says what is doubtful in a config, and what the plugin is with it.

    It gets a config that `prepare` has taken, but as it was written.
    """
    status: Callable[[Config, Observed], Object | None] | None = None
    """Render plugins only: gives the Function's whole status, or None for none.

    Without it, the status is `Observed.usual_status`.
    """
