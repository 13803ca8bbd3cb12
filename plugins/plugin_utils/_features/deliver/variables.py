"""What a task reads through the values of variables, and whether a lookup among that may change something."""

from collections.abc import Callable, Mapping, Sequence

from ..._model.errors import BelfryError
from ..._model.inputs import Reads
from ..._model.play import RunningPlay
from ..._model.records import Step
from ..._templates.scanner import only_reads, reads_behind
from .tasks import facts

UNKNOWN_LOOKUP = "(unknown)"


def reads_on(
    play: RunningPlay,
    step: Step,
    host: str,
    inventory: Callable[[], Sequence[Mapping[str, object]]] = list,
    own: Reads | None = None,
) -> Reads:
    """All that a step which has started reads, or all that is behind `own`. `inventory` gives each host's variables."""
    own = facts(step).reads if own is None else own
    if not own.paths and "vars" not in own.lookups:
        return own
    try:
        variables = play.variables(step, host)
    except BelfryError:
        # The variables that cannot be had may call any lookup.
        return own._replace(lookups=own.lookups | {UNKNOWN_LOOKUP})
    reads = reads_behind(own, variables)
    reads_other_hosts = any(path[0] == "hostvars" for path in reads.paths)
    return reads_behind(reads, variables, inventory()) if reads_other_hosts else reads


def lookups_with_effects(reads: Reads) -> list[str]:
    return sorted(name for name in reads.lookups if not only_reads(name))
