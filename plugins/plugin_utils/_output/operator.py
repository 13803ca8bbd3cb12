"""What `hold`, `release`, `rename` and `import` say that they have done, and what a run says of hosts that are gone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from .._ledger.debt import Debt, by_relay
from .._ledger.holds import StandingHold
from .._model.errors import BelfryError
from .._model.near_misses import closest
from .._model.reasons import reason
from .._model.text import Line, counted, host_list, listed
from .holds import hold_lines
from .reasons import sentence


def refusal(code: str, **fields: object) -> BelfryError:
    return BelfryError(sentence(reason(code, **fields)))


def quoted(names: Iterable[str]) -> str:
    return listed([f"`{name}`" for name in sorted(set(names))], 10)


def hint_for(target: str, names: Collection[str]) -> str:
    if close := closest(target, names):
        return f"Did you mean `{close}`?"
    return f"Choose from {quoted(names)}" if names else "There is none"


def about_debts(code: str, debts: Collection[Debt], in_full: bool) -> list[Line]:
    hosts: dict[str, set[str]] = defaultdict(set)
    for debt in debts:
        hosts[debt.terms.label].add(debt.host)
    each = [f"`{label}` ({host_list(sorted(hosts[label]), in_full)})" for label in sorted(hosts)]
    return [Line(sentence(reason(code, debts=listed(each, len(each) if in_full else 10))), "warning")] if each else []


def held_lines(holds: Sequence[StandingHold], ledger: str, checking: bool, in_full: bool) -> list[Line]:
    binds = f"every run in the scope {holds[0].scope} that uses the ledger {ledger}"
    if checking:
        return [Line(f"Nothing was held. Without --check, this would bind {binds}:"), *hold_lines(holds, in_full)]
    return [*hold_lines(holds, in_full), Line(f"It binds {binds}.")]


def released_lines(holds: Sequence[StandingHold], checking: bool, in_full: bool) -> list[Line]:
    hosts: dict[tuple[str, str], set[str]] = defaultdict(set)
    for hold in holds:
        hosts[hold.target, hold.given_by or "a run of release 0.2"].add(hold.host or "every host")
    verb = "Would release" if checking else "Released"
    return [
        Line(f"{verb} `{target}` on {host_list(sorted(names), in_full)}, which {user} had held.", "changed")
        for (target, user), names in hosts.items()
    ] or [Line("Nothing is held, so nothing was released.")]


def moved(debts: Collection[Debt], holds: Collection[StandingHold]) -> str:
    distinct = {hold._replace(debt=None) for hold in holds}
    return f"{counted(len(by_relay(debts)), 'debt')} and {counted(len(distinct), 'hold')}"


def departed_lines(hosts: Collection[str], in_full: bool) -> list[Line]:
    why = reason("host_has_left", hosts=host_list(sorted(hosts), in_full), host=min(hosts))
    return [Line(sentence(why), "warning")]
