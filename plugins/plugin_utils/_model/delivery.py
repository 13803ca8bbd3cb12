"""The records that a delivery works with."""

from typing import Literal, NamedTuple

from .inputs import Reads

# The tag that makes a run a delivery.
TAG = "belfry_deliver"
# In the place of the notifying task, for a handler that runs on demand.
ON_DEMAND = "belfry deliver --run"

# Names a task both when it is read ahead and when it runs: the uid of the outermost dynamic include around it, then
# the place of each further include and its own. Outside any include, it is the task's own uid.
Route = tuple[str, ...]


class DeliveryRequest(NamedTuple):
    only: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    tags: frozenset[str] = frozenset(["all"])
    skip_tags: frozenset[str] = frozenset()
    # `--yes`
    is_confirmed: bool = False
    run: tuple[str, ...] = ()
    only_held: bool = False
    # A number of hosts, or a share such as `25%`.
    serial: str = ""


class DeliveryFacts(NamedTuple):
    """What a delivery must know of a step. It stays in memory, because part of it comes from module arguments."""

    route: Route = ()
    # The innermost `belfry_needed`.
    needed: bool | Literal["unclear"] | None = None
    reads: Reads = Reads()
    is_delegated: bool = False
    runs_once: bool = False
    # Its `path`, `dest` or `name`, as written.
    subject: str = ""
    # With `belfry_needed: true`, the text of its arguments.
    arguments: str = ""


class Preview(NamedTuple):
    """A task as it would be on one host, if its variables kept their present values."""

    # What it reads, also through the values of variables.
    reads: Reads
    # For each of its conditions that is false, and for a loop with no items: the variables that this depends on.
    skips: tuple[frozenset[str], ...] = ()
