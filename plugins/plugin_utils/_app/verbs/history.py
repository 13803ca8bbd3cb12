"""Say when handlers ran, by whom and for which change."""

import re
import time
from collections.abc import Sequence
from contextlib import closing

from ..._ansible import environment
from ..._ansible.caller import Caller
from ..._ledger.history import EVERY_HOST, Entry
from ..._ledger.location import choose_store
from ..._model.errors import BelfryError
from ..._model.near_misses import closest
from ..._model.options import read_duration
from ..._model.text import Line
from ..._model.verbs import Argument, Verb
from ..._output.history import history_json, history_lines
from ..._output.plain import as_text
from ..listing_limit import hosts_to_list

# Matches the collection in `namespace.collection.role : name`. The history stores only the role's short name.
_COLLECTION = re.compile(r"^\w+\.\w+\.(?=\w+ : )")


def history(
    caller: Caller, *, handler: Sequence[str], since: str | None, format: str | None, output: str | None
) -> None:
    try:
        start = 0 if since is None else time.time() - read_duration(since)
    except ValueError as expected:
        raise BelfryError(f"{caller.flag('since')} is `{since}`, but it takes {expected}") from None
    options = environment.configured_options()
    scope = environment.scope(options, caller.inventory)
    names = [scope.name, *([scope.former] if scope.former and not scope.former_is_in_use else ())]
    with closing(choose_store(options, scope)) as store:
        counts = [row for name in names for row in store.history_counts(name, start)]
        within = hosts_to_list(caller, counts, "entries", f"--limit or {caller.flag('since')}")
        entries = [entry for name in names for entry in store.history(name, start, within and within | {EVERY_HOST})]
    if handler:
        known = {target for entry in entries for target in _targets(entry)}
        wanted = [target if target in known else _COLLECTION.sub("", target) for target in handler]
        for target in wanted:
            if target not in known and (close := closest(target, known)):
                caller.terminal.warn(f"no entry is for `{target}`; did you mean `{close}`?")
        entries = [entry for entry in entries if _targets(entry).intersection(wanted)]

    if (format or ("json" if output else "text")) == "json":
        caller.publish(history_json(entries, scope.name), output)
    elif output:
        caller.publish(as_text(history_lines(entries, scope.name, True)), output)
    else:
        caller.terminal.show(history_lines(entries, scope.name, caller.terminal.verbose))
    if output:
        caller.terminal.show([Line(f"Wrote {output}")])


def _targets(entry: Entry) -> set[str]:
    names = {entry.handler, *entry.listen}
    return names | {f"{entry.role} : {name}" for name in names if entry.role}


VERB = Verb(
    history,
    "It reads the ledger, newest first.",
    examples=("-i prod -l web2 --handler 'restart nginx'", "-i prod --since 7d --format json"),
    arguments=(
        Argument("handler", "Only these handlers, each a name, `role : name` or a topic.", "names", "TARGET"),
        Argument("since", "The greatest age, such as `12h` or `7d`.", metavar="AGE"),
        Argument("format", "By default `text`, or `json` for an output file.", choices=("text", "json")),
        Argument("output", "A file for the history.", metavar="FILE"),
    ),
)
