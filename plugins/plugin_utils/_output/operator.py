"""What `hold`, `release`, `rename` and `import` say that they have done, and what a run says of hosts that are gone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from .._ledger.debt import Debt, State, by_id, by_relay
from .._ledger.holds import StandingHold
from .._ledger.importing import Import
from .._model.errors import BelfryError
from .._model.near_misses import closest
from .._model.reasons import reason
from .._model.text import Line, counted, host_list, listed
from .commands import Commands
from .debts import playbook_from_here
from .holds import hold_fields, hold_lines
from .plain import short_name
from .reasons import advice_of, cause_of, sentence


def refusal(code: str, **fields: object) -> BelfryError:
    return BelfryError(sentence(reason(code, **fields)))


def quoted(names: Iterable[str]) -> str:
    return listed([f"`{name}`" for name in sorted(set(names))], 10)


def hint_for(target: str, names: Collection[str]) -> str:
    if close := closest(target, names):
        return f"Did you mean `{close}`?"
    return f"Choose from {quoted(names)}" if names else "There is none"


def _handlers_on_hosts(debts: Iterable[Debt], in_full: bool) -> str:
    hosts: dict[str, set[str]] = defaultdict(set)
    for debt in debts:
        hosts[short_name(debt.terms.label)].add(debt.host)
    each = [f"`{label}` ({host_list(sorted(hosts[label]), in_full)})" for label in sorted(hosts)]
    return listed(each, None if in_full else 10)


def about_debts(code: str, debts: Collection[Debt], in_full: bool) -> list[Line]:
    return [Line(sentence(reason(code, debts=_handlers_on_hosts(debts, in_full))), "warning")] if debts else []


def held_lines(holds: Sequence[StandingHold], ledger: str, checking: bool, in_full: bool) -> list[Line]:
    binds = f"every run in the scope {holds[0].scope} that uses the ledger {ledger}"
    if checking:
        return [Line(f"Nothing was held. Without --check, this would bind {binds}:"), *hold_lines(holds, in_full)]
    return [*hold_lines(holds, in_full), Line(f"It binds {binds}.")]


def released_lines(holds: Sequence[StandingHold], checking: bool, in_full: bool) -> list[Line]:
    hosts: dict[tuple[str, str], set[str]] = defaultdict(set)
    for hold in holds:
        fields = hold_fields(hold)
        terms = f"{'' if hold.expires_at is None else ' ' + fields['until']}{fields['note'] or '.'}"
        hosts[hold.target, f"{hold.given_by or 'a run of release 0.2'} had held{terms}"].add(hold.host or "every host")
    verb = "Would release" if checking else "Released"
    return [
        Line(f"{verb} `{target}` on {host_list(sorted(names), in_full)}, which {whose}", "changed")
        for (target, whose), names in hosts.items()
    ] or [Line("Nothing is held, so nothing was released.")]


def still_waiting(freed: Sequence[Debt], others: Sequence[Debt], commands: Commands, in_full: bool) -> list[Line]:
    """After a release. The command delivers what was `freed`, and has a flag only if that must spare the `others`."""
    playbooks: dict[str, list[Debt]] = defaultdict(list)
    for debt in freed:
        playbooks[playbook_from_here(debt)].append(debt)
    lines = (
        [Line(f"Nothing was restarted. Still owed: {_handlers_on_hosts(freed, in_full)}", "warning")] if freed else []
    )
    for playbook, debts in playbooks.items():
        is_other_held = any(other.state is State.HELD for other in others)
        only = ",".join(by_id(debts)) if is_other_held else ""
        command = commands._replace(playbook=playbook).deliver(only=only, held=bool(others) and not only)
        lines.append(Line(f"  to do: when the time is right, run: {command}"))
    return lines


def _moved(debts: Collection[Debt], holds: Collection[StandingHold]) -> str:
    distinct = {hold._replace(debt=None) for hold in holds}
    return f"{counted(len(by_relay(debts)), 'debt')} and {counted(len(distinct), 'hold')}"


def renamed_line(debts: Collection[Debt], holds: Collection[StandingHold], old: str, new: str, checking: bool) -> Line:
    return Line(f"{'Would move' if checking else 'Moved'} {_moved(debts, holds)} from {old} to {new}.", "changed")


def imported_lines(found: Import, source: str, scope: str, ledger: str, checking: bool) -> list[Line]:
    what = (
        f"{_moved([*found.debts, *found.now_held], found.holds)}, with {len(found.history)} of the history's entries,"
    )
    told = f"{'Would import' if checking else 'Imported'} {what} from {source} into the scope {scope} of {ledger}."
    lines = [Line(told, "changed") if found.is_anything_new else Line(f"{source} has nothing new to import.")]
    if found.is_in_both and not checking:
        why = reason("import_is_a_copy", source=source, ledger=ledger)
        lines += [Line(f"{cause_of(why)}.", "warning"), Line(f"  to do: {advice_of(why)}")]
    return lines


def departed_lines(hosts: Collection[str], commands: Commands, in_full: bool) -> list[Line]:
    why = reason("host_has_left", hosts=host_list(sorted(hosts), in_full), host=min(hosts))
    return [Line(sentence(why, commands), "warning")]
