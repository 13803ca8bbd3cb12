"""What is known of the play that is running."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .declarations import Address
from .delivery import Preview, Route
from .records import Handler, Outline, Place, Step
from .resolver import HandlerTable


class Controller(NamedTuple):
    """The machine that a run is on, and how the run was started there."""

    name: str = ""
    # From `-c` or the configuration.
    connection: str = "ssh"
    # The environment variables that the process started with.
    environment: tuple[tuple[str, str], ...] = ()
    is_delivery: bool = False


@dataclass(eq=False)
class RunningPlay:
    """One batch of a play. Listeners only read it; the adapter keeps it in step with core."""

    outline: Outline
    name: str = ""
    batch: int = 1
    hosts: Sequence[str] = ()
    # The hosts that have failed or were ended.
    removed: Sequence[str] = ()
    lockstep: bool = True
    check_mode: bool = False
    # The handlers that it has loaded so far, which an `include_role` adds to.
    blocks: list[list[Handler]] = field(default_factory=list)
    table: HandlerTable = field(default_factory=lambda: HandlerTable([]))

    def variables(self, step: Step | None, host: str) -> Mapping[str, Any]:
        """As the step would see them now, unrendered. Without a step, as `hostvars` has them."""
        return {}

    def delegates(self, handler: Handler, host: str, part: Handler) -> list[str] | None:
        """What the `delegate_to` renders as. `part` is the handler, or a step that it includes. None if unknown."""
        return None

    def runs_once_on(self, step: Step, host: str) -> bool:
        """For a handler, or a step that has started. False also if its `run_once` cannot be rendered."""
        return False

    def set_by_tasks(self, host: str) -> list[Mapping[str, Any]]:
        """The variables from `include_vars`, and those from `set_fact` and `register`."""
        return [{}, {}]

    def loops_around(self, step: Step) -> list[tuple[object, str]]:
        """The loops of the step and of the includes around it, as written, each with the lookup of its `with_`."""
        return []

    def controller(self) -> Controller:
        return Controller()

    def project_marks(self) -> Mapping[str, str]:
        """What git and AWX say of the project that the play is in."""
        return {}

    def ciphertext_of(self, value: object) -> str | None:
        """The encrypted text of a vaulted scalar, or "" if that is not available. None if the value is not vaulted."""
        return None

    def preview(self, steps: Sequence[Step], host: str, reached: Step | None) -> Mapping[Route, Preview]:
        """These tasks as they would be on the host now. `reached` is the one among them that the host is at."""
        return {}

    def requests_of(self, step: Step, host: str) -> tuple[Address, ...]:
        """The `belfry_notify` of a step that is starting. What needs a loop item or a lookup stays a template."""
        return step.declared.notify

    def hosts_matching(self, pattern: str) -> list[str]:
        """The hosts that match the pattern in the whole inventory, ignoring `--limit`."""
        return []

    def excerpt(self, tasks: list[Step], strays: Sequence[tuple[str, Place]] = ()) -> Outline:
        """An outline of these tasks alone, among the play's present handlers."""
        return replace(self.outline, tasks=tasks, handler_blocks=list(self.blocks), strays=list(strays), partial=True)
