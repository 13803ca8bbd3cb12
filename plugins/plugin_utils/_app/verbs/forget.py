"""Drop debts without running their handlers."""

from collections.abc import Sequence

from ..._ansible.caller import Caller
from ..._model.errors import BelfryError
from ..._model.options import read_words
from ..._model.verbs import Argument, Verb
from ..._output.owed import forgotten_lines, nothing_to_forget
from ..operator_ledger import REASON
from .owed import ALL_SCOPES, read_and_forget


def forget(
    caller: Caller, *, ids: Sequence[str], all: bool, expired: bool, all_scopes: bool, reason: str | None
) -> bool:
    if bool(ids) + all + expired != 1:
        raise BelfryError(f"say what to forget: either ids, or {caller.flag('all')}, or {caller.flag('expired')}")
    found = read_and_forget(caller, read_words(ids or ("all" if all else "expired")), all_scopes, reason)
    lines = forgotten_lines(found.forgotten, caller.check_mode, caller.terminal.verbose)
    caller.terminal.show(lines or [nothing_to_forget(found.scope)])
    return bool(found.forgotten)


VERB = Verb(
    forget,
    "Say which: by their ids, or with --all or --expired.",
    examples=(
        "3f9a61c2 -i prod --reason 'restarted by hand'",
        "--all -i prod -l db1 --check",
        "--expired --all-scopes",
    ),
    arguments=(
        Argument("ids", "A debt's id, as `belfry owed` shows it.", "words", "ID", positional=True),
        Argument("all", "Every debt, held ones too.", "switch"),
        Argument("expired", "The debts that are older than `max_age`.", "switch"),
        ALL_SCOPES,
        REASON,
    ),
    ansible_flags=("inventory", "check", "verbose"),
)
