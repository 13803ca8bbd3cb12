"""Which hosts a step acts on, where its `delegate_to` is a template."""

import json
from typing import NamedTuple

from .._model.nested import written_out
from .._model.play import RunningPlay
from .._model.records import Handler
from .._model.templates import is_template, strings_in
from .._templates.conditions import is_repeatable
from .._templates.scanner import WILDCARDS, paths_behind, reads_in
from .._templates.secrets import is_secret


class Delegates(NamedTuple):
    machines: list[str]
    # Those whose names are no secret, and so may go into a digest.
    names: list[str]


def delegates_of(part: Handler, owners: dict[Handler, Handler], host: str, play: RunningPlay) -> Delegates | None:
    """`owners` gives each step of the act its handler. None if the delegate is only chosen as the step runs."""
    variables = play.variables(owners[part], host)
    templates = [part.inputs.delegate, *part.loop_templates, *owners[part].loop_templates]
    paths = paths_behind(reads_in(templates).paths, variables)
    read = {path[0] for path in paths}
    values = [variables.get(name) for name in read - WILDCARDS - {"groups"}]
    set_later = {*json.loads(part.inputs.local), *(name for each in owners for name in each.sets)}
    is_fixed = not read & set_later and all(map(is_repeatable, [*templates, *filter(is_template, strings_in(values))]))
    machines = play.delegates(owners[part], host, part) if is_fixed else None
    if machines is None:
        return None
    may_be_secret = part.no_log or read & WILDCARDS or any(is_secret(key) for path in paths for key in path)
    if may_be_secret or [*strings_in(written_out(values, play.ciphertext_of))]:
        in_inventory = map(str, variables.get("groups", {}).get("all", ()))
        return Delegates(machines, sorted({*machines}.intersection(in_inventory)))
    return Delegates(machines, machines)
