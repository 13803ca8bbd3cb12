"""The ledger's debts as rows: why each is owed, and the one step that will pay it.

The advice rests on the replay's own decision, so it never names a rerun that would deliver nothing.
"""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .._ledger.author import Author
from .._ledger.debt import HELD_AT_A_FLUSH, Debt, State, by_id, by_relay
from .._ledger.holds import StandingHold, is_released
from .._model.reasons import Reason, reason
from .._model.text import Line, host_list
from .._replay.decision import Condition, Keep
from .holds import binding
from .plain import clock_time, short_name
from .reasons import cause_of, has_advice
from .rows import Row, Story, all_fit, table

EARLIER_DEBTS = "HANDLERS OWED FROM EARLIER RUNS"
_MOST_LINES = 8
# These reasons for keeping a debt also say how it came to be owed.
_TELLS_THE_STORY = ("task_in_doubt", "payloads_cut_off", "payloads_suspected", "in_use")
# The debt's own handler was tried, which tells more than that another was queued behind it.
_OWN_FAILURES = ("outcome_failed", "outcome_spared", "outcome_rescued", "outcome_ignored", "outcome_died")
# The handler never began on this host, because of another host or step.
_NEVER_BEGAN = (
    "behind_a_failure",
    "behind_a_skipped_test",
    "outcome_host_failed",
    "outcome_rollout_halted",
    "outcome_left_unfinished",
    "outcome_earlier_died",
    "outcome_play_aborted",
)


class Account(NamedTuple):
    """What to say of one debt. `advice` is the reason whose next step applies."""

    text: str
    advice: Reason | None = None
    kind: str = ""


def a_rerun_delivers(debt: Debt, keep: Keep | None, is_delivery: bool = False) -> bool:
    """`keep` is the forecast. A rerun runs the task that the host stopped at, but a delivery does not."""
    is_only_stopped = keep is not None and keep.condition is Condition.PAST_THE_STOP and not is_delivery
    return (is_delivery or debt.state is not State.HELD) and (keep is None or is_only_stopped)


def since(debt: Debt, holds: Sequence[StandingHold]) -> str:
    return f"{'held' if is_still_held(debt, holds) else 'owed'} since {clock_time(debt.recorded, time.time())}"


def is_still_held(debt: Debt, holds: Sequence[StandingHold]) -> bool:
    return debt.state is State.HELD and not is_released(debt, holds)


def held_by(debt: Debt, holds: Sequence[StandingHold]) -> str:
    if is_released(debt, holds):
        return f"{since(debt, holds)}{whose_run(debt)}; {cause_of(reason('hold_has_ended'))}"
    given = [hold for hold in holds if hold.debt == debt.row and hold.given_by]
    hold = min(given, key=lambda each: each.given_at, default=None)
    if hold is None:
        return since(debt, holds) + whose_run(debt)
    wider = "" if hold.target in (debt.terms.label, debt.terms.label.rpartition(" : ")[2]) else f", as `{hold.target}`"
    return f"held by {hold.given_by} since {clock_time(hold.given_at, time.time())}, from the command line{wider}"


def holds_told(rows: Sequence[Row], debts: Iterable[Debt], holds: Sequence[StandingHold]) -> set[StandingHold]:
    """The holds that the rows of these debts tell of, so that no other line has to."""
    if not all_fit(rows):
        return set()
    advised, held = {row.story.advice for row in rows}, {(debt.row, debt.host) for debt in debts}
    named = {hold for hold in holds if advised & {binding(hold, True), binding(hold, False)}}
    # A row names a hold by who gave it, which an older release did not record.
    return named | {hold for hold in holds if hold.given_by and (hold.debt, hold.host) in held}


def account_of(debt: Debt, keep: Keep | None, holds: Sequence[StandingHold] = (), in_delivery: bool = False) -> Account:
    """How the debt came to be owed, and what the forecast `keep` has against paying it in the usual way."""
    is_held = debt.state is State.HELD
    causes = [] if debt.why == HELD_AT_A_FLUSH else [cause_of(debt.why)]
    if hold := next((each for each in holds if each.names(debt)), None):
        why = binding(hold, hold.is_for(debt))
        return Account("; ".join([*causes, cause_of(why)]), why)
    causes += [held_by(debt, holds)] if is_held else []
    if keep is not None and not a_rerun_delivers(debt, keep, in_delivery):
        causes = [] if keep.reason.code in _TELLS_THE_STORY else causes
        return Account("; ".join([*causes, cause_of(keep.reason)]), keep.reason)
    if has_advice(debt.why) or debt.is_in_use:
        return Account("; ".join(causes), debt.why)
    if in_delivery or not is_held:
        return Account("; ".join(causes), reason("deliver_again") if in_delivery else rerun(debt))
    had_variables = debt.evidence.author and debt.evidence.author.has_extra_vars
    return Account("; ".join(causes), reason("deliver_held_with_variables" if had_variables else "deliver_held"))


def as_it_stands(debt: Debt, holds: Sequence[StandingHold]) -> Account:
    """For the start of a run, which has yet to show what the next step is."""
    return Account(account_of(debt, None, holds).text)


def rerun(debt: Debt) -> Reason:
    author = debt.evidence.author
    if author is None:
        return reason("run_again", flags=" with the same arguments")
    flags = [*filter(None, [_flags(author)]), *(["the same -e"] if author.has_extra_vars else ())]
    code = "pull_again" if author.is_pull else "relaunch" if author.awx_job else "run_again"
    return reason(code, flags=f" with {' and '.join(flags)}" if flags else "", job=author.awx_job)


def _flags(author: Author) -> str:
    given = {"--tags": ",".join(author.tags), "--skip-tags": ",".join(author.skip_tags), "--limit": author.limit}
    return shlex.join(word for flag, value in given.items() if value for word in (flag, value))


def whose_run(debt: Debt) -> str:
    """Empty for a debt of an older release."""
    if (author := debt.evidence.author) is None:
        return ""
    job = " through ansible-pull" if author.is_pull else f" in AWX job {author.awx_job}" if author.awx_job else ""
    return f", when {author.user} ran {debt.terms.playbook} {_flags(author)}".rstrip() + job


def kept_by_this_run(debt: Debt, keep: Keep, checking: bool, holds: Sequence[StandingHold]) -> Account:
    lead = "a real run would keep it: " if checking else ""
    if keep.reason.code == "hold_binds_delivery":
        return Account(f"{lead}{cause_of(keep.reason)}", keep.reason)
    age = held_by(debt, holds) if debt.state is State.HELD else since(debt, holds)
    return Account(f"{lead}{cause_of(keep.reason)}; {age}", keep.reason)


def not_reached(debt: Debt, why: Reason, holds: Sequence[StandingHold]) -> Account:
    story = held_by(debt, holds) if debt.state is State.HELD else f"{since(debt, holds)}: {cause_of(debt.why)}"
    return Account(f"{cause_of(why)}; still {story}", why)


def tried_in_vain(debt: Debt, keep: Keep, forecast: Account, holds: Sequence[StandingHold]) -> Account:
    advice = keep.reason if has_advice(keep.reason) else forecast.advice
    lead = "not run, because " if keep.reason.code in _NEVER_BEGAN else ""
    return Account(f"{lead}{cause_of(keep.reason)}; still {since(debt, holds)}", advice)


def delivered(debt: Debt) -> Account:
    text = cause_of(debt.why) if debt.in_doubt else f'owed since "{debt.terms.task.name}" changed'
    return Account(text, kind="delivered")


def settled(why: Reason) -> Account:
    return Account(cause_of(why), kind="settled")


def would_deliver(debt: Debt, holds: Sequence[StandingHold]) -> Account:
    return Account(f'<- {since(debt, holds)}, for "{debt.terms.task.name}"', kind="would_run")


def most_telling(debts: Sequence[Debt], holds: Sequence[StandingHold] = ()) -> Debt:
    """Of the debts that share a row. A task that has not passed keeps them all back, and so does a hold."""
    is_held = any(debt.state is State.HELD for debt in debts)
    return max(
        debts,
        key=lambda debt: (
            is_held and bool(debt.evidence.failed_at),
            debt.state is State.HELD,
            is_still_held(debt, holds),
            not debt.is_uncertain,
            debt.state is not State.DIED,
            debt.why.code in _OWN_FAILURES,
        ),
    )


def with_any_death(text: str, debts: Iterable[Debt]) -> str:
    """Whichever of a row's debts tells its story, the row must not hide that the service went down."""
    deaths = [cause_of(debt.why) for debt in debts if debt.why.code == "outcome_died"]
    return f"{deaths[-1]}; {text}" if deaths and not any(each in text for each in deaths) else text


def playbook_from_here(debt: Debt) -> str:
    """The path is stored as from the folder of its run, which a task's own two paths give away."""
    playbook, task = debt.terms.playbook, debt.terms.task
    if os.path.exists(playbook) or not task.home.endswith(os.sep + task.file):
        return playbook
    return found if os.path.exists(found := os.path.join(task.home.removesuffix(task.file), playbook)) else playbook


def debt_rows(
    debts: Iterable[Debt], account: Callable[[Debt], Account], holds: Sequence[StandingHold] = ()
) -> list[Row]:
    rows = []
    for group in by_relay(debts):
        debt = most_telling(group, holds)
        text, advice, kind = account(debt)
        if not kind:
            text, kind = with_any_death(text, group), "held" if is_still_held(debt, holds) else "owed"
        story = Story(kind, debt.terms.label, text, advice or "", playbook_from_here(debt) if advice else "")
        rows.append(Row(story, debt.host, debt.id if kind in ("owed", "held", "expired", "in_doubt") else ""))
    return rows


def tally(
    paid: Sequence[Debt],
    owed: Sequence[Debt],
    checking: bool = False,
    needless: Sequence[Debt] = (),
    holds: Sequence[StandingHold] = (),
    is_limited: bool = False,
) -> list[Line]:
    left = by_relay(owed)
    held = sum(any(is_still_held(debt, holds) for debt in group) for group in left)
    verb, left_as = ("would be delivered", "would stay owed") if checking else ("delivered", "still owed")
    counts = f"{len(by_relay(paid))} {verb} from earlier runs"
    # "0 still owed" means that nothing is waiting, so it never stands beside what is held.
    counts += f", {len(left) - held} {left_as}" if len(left) > held or not held else ""
    counts += f", {held} {'would stay held' if checking else 'held and waiting for a delivery'}" if held else ""
    counts += f", {len(by_relay(needless))} not needed" if needless else ""
    counts += "; hosts outside --limit are not counted" if is_limited else ""
    return [Line(f"ledger: {counts}", "warning" if owed else "ok")] if paid or owed or needless else []


def scope_phrase(scope: str | None) -> str:
    return "any scope" if scope is None else f"the scope {scope}"


def nothing_owed(scope: str | None, ledger: str, limit: str, has_holds: bool) -> Line:
    where = scope_phrase(scope) + (f" with --limit {limit}" if limit else "")
    return Line(
        f"Nothing is owed{'' if has_holds else ' or held'} in {where}, according to the ledger at {ledger}.", "ok"
    )


def owed_elsewhere(scopes_and_hosts: Iterable[tuple[str, str]]) -> list[Line]:
    hosts = defaultdict(list)
    for scope, host in scopes_and_hosts:
        hosts[scope].append(host)
    lines = [
        Line(f"Another scope, {scope}, owes handlers to {host_list(names, False)}. They are left alone.", "warning")
        for scope, names in hosts.items()
    ]
    return lines[:_MOST_LINES]


def overridden(cautions: Mapping[Debt, Keep], checking: bool) -> list[Line]:
    verb = "would override" if checking else "overrode"
    causes = {debt: cause_of(cautions[debt].reason) for debt, *_rest in by_id(cautions).values()}
    return [
        Line(f"--force {verb} this for `{short_name(d.terms.label)}` on {d.host} [{d.id}]: {cause}", "warning")
        for d, cause in causes.items()
    ]


def failure_lines(failure: str, unrecorded: Iterable[Debt], unsettled: Iterable[Debt]) -> list[Line]:
    rows = debt_rows(unrecorded, lambda debt: Account(cause_of(debt.why), reason("not_stored"), "unrecorded"))
    rows += debt_rows(unsettled, lambda _: Account(cause_of(reason("not_removed")), None, "unsettled"))
    return [Line(f"THE LEDGER FAILED: {failure}", "error"), *table(rows, True)]
