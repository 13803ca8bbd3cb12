"""A hold that is stored in the ledger, and binds every run on it."""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from .debt import Debt, State, digest
from .history import EVERY_HOST, Entry
from .schema import storable


class StandingHold(NamedTuple):
    scope: str
    # None for every host of the scope.
    host: str | None
    target: str
    given_by: str
    given_at: float
    # `command` is from `belfry hold`, and `extra` from -e. `upgrade` stands for a held debt of release 0.2.
    origin: Literal["command", "extra", "upgrade"]
    # The row of the debt that it has held. It stands for as long as that debt is held.
    debt: int | None = None
    expires_at: float | None = None
    note: str = ""
    # A JSON object, as text.
    details: str = "{}"

    @property
    def found_in(self) -> list[str]:
        """Where `belfry hold` found the target."""
        return list(json.loads(self.details).get("found_in", ()))

    def with_found_in(self, places: Iterable[str]) -> "StandingHold":
        return self._replace(details=json.dumps({"found_in": list(places)}))

    @property
    def id(self) -> int:
        """The same hold on the same debt is stored once, under the name of whoever gave it first."""
        which = self.debt if self.debt is not None else [self.given_by, self.given_at]
        return int(digest(self.scope, self.host, self.target, which)[:15], 16)

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def names(self, debt: Debt) -> bool:
        """Whether it is from `belfry hold` and covers the debt, as far as the ledger alone can tell."""
        return self.origin == "command" and (self.is_for(debt) or self.has_kept_back(debt))

    def mark_on(self, debt: Debt) -> tuple[str, str]:
        """For `Evidence.held_under`. It stays the same through a rename, an import or a new end of the hold."""
        return self.host if self.host and self.host != debt.host else "", self.target

    def has_kept_back(self, debt: Debt) -> bool:
        """Also through a topic, a sequence or a delegation."""
        return self.debt == debt.row or self.mark_on(debt) in debt.evidence.held_under

    def has_held(self, debt: Debt) -> bool:
        """Whether it has kept this debt back by the name or the topic of its handler."""
        return debt.state is State.HELD and self.debt in (None, debt.row) and self.is_for(debt)

    def is_for(self, debt: Debt) -> bool:
        """Whether its target is a name that the ledger has for the debt."""
        labels = (debt.terms.label, debt.terms.handler.label)
        names = {"all", debt.terms.notification, *labels, *(label.rpartition(" : ")[2] for label in labels)}
        names.update(debt.evidence.held_as)
        return self.scope == debt.scope and self.host in (None, debt.host) and self.target in names

    def entry(self, status: str, time: float, **more: Any) -> Entry:
        """For the history."""
        about: dict[str, Any] = {"user": self.given_by, "playbook": "", "until": self.expires_at, **more}
        return Entry(self.host or EVERY_HOST, time, None, self.target, None, [], status, [], **about)

    @property
    def row(self) -> tuple[object, ...]:
        return self.id, *(storable(each) if isinstance(each, str) else each for each in self)


_COLUMNS = ", ".join(StandingHold._fields)
_DEBT_IS_HELD = "EXISTS (SELECT 1 FROM belfry_debts WHERE belfry_debts.id = debt AND state = 'held')"
PUT = f"""INSERT INTO belfry_holds (id, {_COLUMNS}) VALUES (?{", ?" * len(StandingHold._fields)})
    ON CONFLICT (id) DO NOTHING"""
SELECT = f"SELECT {_COLUMNS} FROM belfry_holds WHERE scope = ? AND (debt IS NULL OR {_DEBT_IS_HELD})"
REMOVE = "DELETE FROM belfry_holds WHERE id = ?"
END = f"DELETE FROM belfry_holds WHERE debt = ? AND NOT {_DEBT_IS_HELD}"


def is_released(debt: Debt, in_force: Iterable[StandingHold]) -> bool:
    """Whether it is certain that each hold which kept the debt back has ended, and that no other has come."""
    if debt.state is not State.HELD or debt.evidence.is_held_by_a_variable or not debt.evidence.held_under:
        return False
    return not any(hold.has_kept_back(debt) or hold.names(debt) for hold in in_force)


def holds_of_older_release(debts: Iterable[Debt]) -> list[StandingHold]:
    """Any of these debts may have been held with -e, so each counts as if it was."""
    return [
        StandingHold(debt.scope, debt.host, target, "", debt.recorded, "upgrade", debt.row)
        for debt in debts
        if debt.state is State.HELD
        for target in [debt.terms.notification if debt.terms.unresolved else debt.terms.handler.label]
    ]
