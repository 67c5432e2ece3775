"""What a plugin says about itself."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias, get_args

from ._json import Object

Role: TypeAlias = Literal["render", "transform", "policy"]
"""A plugin's place in the pipeline.

- `render` runs first, makes the resources and writes the Function's status.
- `transform` adds, changes and removes resources.
- `policy` runs last, and may only warn or refuse.
"""


@dataclass(frozen=True)
class Kind:
    """One version of one kind of Function: `Kind("example.com/v1", "WebApp")`."""

    api_version: str
    kind: str


@dataclass(frozen=True)
class LookupRule:
    """Objects that a plugin wants to look up: `LookupRule("v1", "ConfigMap")`."""

    api_version: str
    kind: str
    namespace: str | None = None
    """The default is the Function's own. `*` is any, and covers cluster-scoped kinds."""


@dataclass(frozen=True)
class Description:
    """What a plugin says about itself."""

    name: str
    """The plugin's own name."""
    version: str
    """The plugin's own version."""
    _: KW_ONLY
    role: Role = "transform"
    """Where it runs."""
    kinds: Sequence[Kind] = ()
    """The Function kinds that it serves; all, if empty. A render plugin must name one.

    The operator watches the first version listed of each.
    """
    lookups: Sequence[LookupRule] = ()
    """What it wants to look up, which `lookups` in plugin.yaml must then grant."""
    only_with: Sequence[Sequence[str]] = ()
    """If there are any, it is called only for a Function that has one of these fields.

    Each is a list of keys, such as `["spec", "constraints"]`.
    """

    def __post_init__(self) -> None:
        if self.role not in get_args(Role):
            roles = ", ".join(get_args(Role))
            raise ValueError(f"`{self.role}` is no role; use one of {roles}")
        if self.role == "render" and not self.kinds:
            raise ValueError("a render plugin must name its kinds; set `kinds`")
        _check_list("kinds", self.kinds, Kind)
        _check_list("lookups", self.lookups, LookupRule)
        if not all(_is_path(path) for path in self.only_with):
            example = '[["spec", "constraints"]]'
            raise TypeError(f"`only_with` is {self.only_with!r}; write it as {example}")


def _is_path(path: object) -> bool:
    return isinstance(path, list | tuple) and all(isinstance(key, str) for key in path)


def _check_list(name: str, items: object, item_type: type) -> None:
    if isinstance(items, Sequence) and all(isinstance(i, item_type) for i in items):
        return
    example = f"[{item_type.__name__}(API_VERSION, KIND)]"
    raise TypeError(f"`{name}` is {items!r}; write it as {example}")


def description_json(description: Description, config_schema: Object) -> Object:
    """The description as the host reads it."""
    return {
        "name": description.name,
        "version": description.version,
        "role": description.role,
        "kinds": [_kind_json(kind) for kind in description.kinds],
        "lookups": [_lookup_json(rule) for rule in description.lookups],
        "onlyWith": [list(path) for path in description.only_with],
        "configSchema": config_schema,
        "usualStatus": True,
    }


def _kind_json(kind: Kind | LookupRule) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.kind}


def _lookup_json(rule: LookupRule) -> Object:
    if rule.namespace is None:
        return _kind_json(rule)
    return _kind_json(rule) | {"namespace": rule.namespace}
