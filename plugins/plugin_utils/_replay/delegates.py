"""Which hosts a step with a `delegate_to` acts on."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from .._ledger.fingerprint import ADDRESS_VARIABLES
from .._model.nested import written_out
from .._model.records import Handler
from .._model.templates import is_template, strings_in
from .._steps.modules import module_of
from .._templates.conditions import is_repeatable
from .._templates.scanner import WILDCARDS, paths_behind, reads_behind, reads_in
from .._templates.secrets import is_secret
from .survey import Reader


class Delegates(NamedTuple):
    machines: list[str]
    # Those whose names are no secret, and so may go into a digest.
    names: list[str]


def may_move_hosts(steps: Iterable[Handler]) -> bool:
    """Whether one of them may change a group, or give another host an address."""
    return any(
        module_of(step.action).changes_inventory or (step.inputs.delegate and step.sets & ADDRESS_VARIABLES)
        for step in steps
    )


def delegates_of(part: Handler, owner: Handler, host: str, reader: Reader, earlier: list[Handler]) -> Delegates | None:
    """For a templated delegate. None if it is only chosen as the handlers run. The `earlier` steps may run first."""
    play = reader.play
    variables = play.variables(owner, host)
    templates = [part.inputs.delegate, *part.loop_templates, *owner.loop_templates]
    reads = reads_in(templates)
    paths, read = paths_behind(reads.paths, variables), reads_behind(reads, variables).names
    values = [variables.get(name) for name in read - WILDCARDS - {"groups"}]
    # It is rendered with its handler's variables, which lack the `vars` of an included step.
    local = json.loads(part.inputs.local)
    unseen = {name for name in read & local.keys() if local[name] != reader.plain(variables.get(name))}
    is_late = unseen or any(read & step.sets for step in earlier)
    if is_late or not all(map(is_repeatable, [*templates, *filter(is_template, strings_in(values))])):
        return None
    if (machines := play.delegates(owner, host, part)) is None:
        return None
    may_be_secret = part.no_log or any(path[0] in WILDCARDS or any(map(is_secret, path)) for path in paths)
    if may_be_secret or [*strings_in(written_out(values, play.ciphertext_of))]:
        in_inventory = map(str, variables.get("groups", {}).get("all", ()))
        return Delegates(machines, sorted({*machines}.intersection(in_inventory)))
    return Delegates(machines, machines)
