"""A fingerprint of what a handler acts on, and how two of them differ."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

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


class Difference(NamedTuple):
    """Why two acts cannot be shown to be the same. `variable` is empty if no variable is to blame."""

    variable: str
    why: str
    # It bears on what the handler does, not only on whether it runs.
    acting: bool
    # Both have a value, and the two differ.
    certain: bool = False


def variable_of(name: str) -> str:
    parts = name.split(".")
    return parts[2] if parts[0] == "hostvars" and len(parts) > 2 else parts[0]


def differences(
    lost: Fingerprint | None, now: Fingerprint, results: Collection[str], may_have_moved: bool
) -> list[Difference]:
    """`results` are the variables that come from what tasks register. A debt of schema 1 has no `lost`."""
    found: list[Difference] = []
    recorded = lost.values if lost else {}
    for side, old, acting in ((now.acting, lost and lost.acting, True), (now.deciding, lost and lost.deciding, False)):
        found += (Difference("", f"it depends on the `{name}` lookup", acting) for name in side.lookups[:1])
        if old and (unknown := side.unknown or old.unknown):
            found.append(Difference("", unknown, acting))
        for name, value in side.values.items():
            found += _compare(name, recorded.get(name), value, acting, results, may_have_moved)
    return found


def _compare(
    name: str, old: str | None, new: str, acting: bool, results: Collection[str], may_have_moved: bool
) -> Iterator[Difference]:
    variable = variable_of(name)
    if new in (CHANGED, UNCHANGED) and old in (CHANGED, UNCHANGED, None):
        # A change that has come since is as real as the lost one.
        if (old, new) == (CHANGED, UNCHANGED):
            yield Difference(variable, f"`{variable}` had changed when it was lost, and has not in this run", acting)
    elif old is None:
        # The handler has been edited since, or the debt is of schema 1. Only a result is likely to be another now.
        if variable in results:
            yield Difference(variable, f"it reads `{name}`, a task's result that was not recorded", acting)
    elif old == UNSET != new:
        yield Difference(variable, f"`{name}` was not yet set when it was lost", acting)
    elif new == UNSET != old:
        yield Difference(variable, f"`{name}` is not set in this run", acting)
    elif old.split()[-1] != new.split()[-1] and not (may_have_moved and old.split()[0] == new.split()[0]):
        yield Difference(variable, f"`{name}` differs from the run that lost it", acting, certain=True)
