"""A fingerprint of what a handler acts on, and where."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# These stand in the place of a digest. A digest of a `SECRET` would help to guess it.
UNSET, CHANGED, UNCHANGED, SECRET, UNKNOWN = "unset", "changed", "unchanged", "secret", "unknown"
# Keys of `addresses`: the host as the handler reaches it, the host as the inventory has it, and the controller itself.
# Any other key is a `delegate_to` as it is written.
HOST, INVENTORY, CONTROLLER = "(host)", "(inventory)", "(controller)"
# The ssh arguments are here because a jump host decides which machine a private address means.
ADDRESS_VARIABLES = frozenset(
    ("ansible_connection", "ansible_host", "ansible_port", "ansible_ssh_host", "ansible_ssh_port")
) | {"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"}
# The key in `environment` of the one digest that all its secrets share.
SECRETS = "(secrets)"
# The mark of a project that changes with every commit.
REVISION = "awx_revision"


@dataclass(frozen=True)
class Side:
    """Either what a handler does, or whether it does it."""

    # By variable, such as `app.name`: a salted digest, or one of the words above. A value that holds the project's
    # path has two digests, without that path and with it.
    values: Mapping[str, str] = field(default_factory=dict)
    lookups: tuple[str, ...] = ()
    # Why the values are not the whole story: a reason's text or, from release 0.2, a sentence.
    unknown: str = ""
    # What release 0.2 would have recorded, to compare with the debts that it stored. This is never stored.
    former: "Side | None" = field(default=None, compare=False, repr=False)

    def as_data(self) -> dict[str, Any]:
        data = {"values": self.values, "lookups": self.lookups, "unknown": self.unknown}
        return {key: value for key, value in data.items() if value}


@dataclass(frozen=True)
class Fingerprint:
    acting: Side = Side()
    deciding: Side = Side()
    # The handler's file, and a salted digest of its text. They tell a moved checkout from another project.
    home: str = ""
    code: str = ""
    # The playbook's folder, if a value holds it.
    project: str = ""
    # The rest are salted digests, which release 0.2 did not record.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # What git and AWX say of the project.
    marks: Mapping[str, str] = field(default_factory=dict)
    # The controller's, by variable. It is None unless the handler acts from there.
    environment: Mapping[str, str] | None = None

    @property
    def values(self) -> dict[str, str]:
        return {**self.deciding.values, **self.acting.values}

    @property
    def variables(self) -> set[str]:
        """Those whose new value calls for a new fingerprint."""
        return {*map(variable_of, self.values), *ADDRESS_VARIABLES}

    @property
    def place(self) -> list[object]:
        """What sets this place apart from others. It is empty in a debt of release 0.2, which so keeps its id."""
        lasting = {name: mark for name, mark in self.marks.items() if name != REVISION}
        return [sorted(each.items()) for each in (self.addresses, lasting, self.environment) if each]

    def act(self, in_role: bool) -> list[object]:
        """What sets this act apart from others of the same handler."""
        values = [(name, value.split()[0]) for name, value in sorted(self.acting.values.items())]
        known = [each for each in values if each[1] not in (UNSET, CHANGED, UNCHANGED)]
        return [*([self.home] if in_role else ()), *known, *self.place]

    def as_data(self, beside: "Fingerprint | None" = None) -> dict[str, Any]:
        """An environment that the fingerprint `beside` it in the row has too is not written again."""
        data: dict[str, Any] = {"acting": self.acting.as_data(), "deciding": self.deciding.as_data()}
        data |= {"code": self.code, "project": self.project, "addresses": self.addresses, "marks": self.marks}
        data = {"home": self.home} | {key: value for key, value in data.items() if value}
        if self.environment is not None:
            data["environment"] = "same" if beside and beside.environment == self.environment else self.environment
        return data

    @classmethod
    def from_data(cls, data: Mapping[str, Any], beside: Mapping[str, Any] | None = None) -> "Fingerprint":
        """A later release may add keys."""

        def side(given: Mapping[str, Any]) -> Side:
            return Side(given.get("values", {}), tuple(given.get("lookups", ())), given.get("unknown", ""))

        environment = (beside if beside and data.get("environment") == "same" else data).get("environment")
        texts = {key: data.get(key, "") for key in ("home", "code", "project")}
        place = {"addresses": data.get("addresses", {}), "marks": data.get("marks", {}), "environment": environment}
        return cls(side(data.get("acting", {})), side(data.get("deciding", {})), **texts, **place)


def variable_of(name: str) -> str:
    parts = name.split(".")
    return parts[2] if parts[0] == "hostvars" and len(parts) > 2 else parts[0]
