"""A fingerprint of what a handler acts on."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

UNSET, CHANGED, UNCHANGED = "unset", "changed", "unchanged"


@dataclass(frozen=True)
class Side:
    """Either what a handler does, or whether it does it."""

    # By variable, such as `app.name`: a salted digest, or one of the words above. A value that holds the project's
    # path has two digests, without that path and with it.
    values: Mapping[str, str] = field(default_factory=dict)
    lookups: tuple[str, ...] = ()
    # Why the values are not the whole story.
    unknown: str = ""


@dataclass(frozen=True)
class Fingerprint:
    acting: Side = Side()
    deciding: Side = Side()
    # The handler's file, and a salted digest of its text. They tell a moved checkout from another project.
    home: str = ""
    code: str = ""
    # The playbook's folder, if a value holds it.
    project: str = ""

    @property
    def values(self) -> dict[str, str]:
        return {**self.deciding.values, **self.acting.values}

    @property
    def variables(self) -> set[str]:
        return set(map(variable_of, self.values))

    def act(self, in_role: bool) -> list[object]:
        """What sets this act apart from others of the same handler."""
        values = [(name, value.split()[0]) for name, value in sorted(self.acting.values.items())]
        known = [each for each in values if each[1] not in (UNSET, CHANGED, UNCHANGED)]
        return [*([self.home] if in_role else ()), *known]

    def as_data(self) -> dict[str, Any]:
        data = asdict(self)
        for side in ("acting", "deciding"):
            data[side] = {key: value for key, value in data[side].items() if value}
        return {key: value for key, value in data.items() if value or key == "home"}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Fingerprint":
        """A later release may add keys."""

        def side(given: Mapping[str, Any]) -> Side:
            return Side(given.get("values", {}), tuple(given.get("lookups", ())), given.get("unknown", ""))

        texts = {each.name: data.get(each.name, "") for each in fields(cls)[2:]}
        return cls(side(data.get("acting", {})), side(data.get("deciding", {})), **texts)


def variable_of(name: str) -> str:
    parts = name.split(".")
    return parts[2] if parts[0] == "hostvars" and len(parts) > 2 else parts[0]
