"""Tells whether the paths that a task writes may be stored in the ledger."""

from ..._model.nested import written_out
from ..._model.records import Step
from ..._replay.fingerprinter import Fingerprinter
from ..._replay.same_act import unprovable
from ..._templates.scanner import WILDCARDS, reads_in
from ..._templates.secrets import may_give_a_secret


def may_store_paths(step: Step, host: str, fingerprinter: Fingerprinter) -> bool:
    """Only if all that they are made from is written in the clear."""
    play = fingerprinter.play
    loops = play.loops_around(step)
    if not step.path_sources or step.no_log or any(lookup and may_give_a_secret(lookup) for _loop, lookup in loops):
        return False
    written = [step.path_sources, *(loop for loop, _lookup in loops)]
    templates = fingerprinter.plain(written)
    # This finds lookups, and variables whose names look secret.
    if unprovable(fingerprinter.of_notify(step, templates, host)):
        return False
    if names := {path[0] for path in fingerprinter.paths_behind(reads_in(templates).paths, step, host)}:
        # The value of a `set_fact` or a `register` no longer shows what it was made from.
        if not (names.isdisjoint(WILDCARDS) and names.isdisjoint(play.set_by_tasks(host)[1])):
            return False
        written += map(play.variables(step, host).get, names)
    scalars: list[object] = []
    written_out(written, scalars.append)
    return all(play.ciphertext_of(each) is None for each in scalars)
