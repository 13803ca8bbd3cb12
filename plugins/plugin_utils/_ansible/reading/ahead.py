"""The one way into reading ahead: turns core's plays, or a project's files, into outlines.

Whatever loads a file or renders a template runs in a forked child. Each function raises BelfryError if that fails.
"""

import os
import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, TypeVar

from ..._model.errors import BelfryError
from ..._model.records import Outline, Step
from ..private_names import lacking_to_check
from . import outline
from .describe import Describer
from .includes import handler_with_steps
from .isolation import Renderer, isolated, isolated_each
from .limits import LimitError
from .outline import bare_outline as bare_outline
from .outline import unread_outline as unread_outline
from .parts import Part, Selection, Subject
from .playbooks import PlaybookFile, outline_command_line

T = TypeVar("T")


def read_plays(plays: list[Any], folder: str, start_at: str | None, for_rules: bool) -> list[Outline]:
    """Without `for_rules`, this and all later reading leaves out what only the rules use."""
    Describer.reads_traits = for_rules
    return isolated(lambda: outline.outline_plays(plays, folder, start_at))


def read_playbook_of(play: Any) -> tuple[PlaybookFile, list[Outline]]:
    """Finds the playbook on the command line that holds this play, and reads a second copy of it."""
    return isolated(lambda: outline_command_line(play))


def read_running_play(play: Any, start_at: str | None) -> Outline:
    return isolated(lambda: outline.outline_running_play(play, start_at))


def read_project(
    manager: Any, names: Sequence[str], selection: Selection, drafts: Mapping[str, str]
) -> Generator[Subject | Part, None, None]:
    """For `check`: reads these playbooks, roles and folders. What cannot be read comes as an outline with gaps.

    `drafts` has texts that stand in for files, by their real paths.
    """
    from .check.drafts import read_from_drafts
    from .check.project import ProjectReader

    def read(scratch: str) -> Iterator[Subject | Part]:
        read_from_drafts(drafts)
        return ProjectReader(manager, names, selection, os.path.realpath(scratch)).read()

    if problem := lacking_to_check():
        raise BelfryError(problem)
    with tempfile.TemporaryDirectory(prefix="belfry-") as scratch:
        parts = isolated_each(lambda: read(scratch))
        with closing(parts):
            yield from parts


class StepReader:
    """Describes the tasks and handlers that core loads while a play runs. It forks only if they hold templates."""

    def __init__(self, play: Any, has_hold: bool) -> None:
        self._play, self._describer = play, Describer(play, has_hold=has_hold)

    def steps(self, tasks: Sequence[Any], as_handlers: bool) -> list[Step]:
        def describe(task: Any, describer: Describer) -> Step:
            return handler_with_steps(task, describer) if as_handlers else describer.describe(task, nested=True)

        steps, again = {}, {}
        for index, task in enumerate(tasks):
            self._describer.incomplete = False
            steps[index] = describe(task, self._describer)
            if self._describer.incomplete:
                again[index] = task
        try:
            if again:
                steps |= self._rendering(lambda describer: {i: describe(task, describer) for i, task in again.items()})
        except LimitError:
            # Their templates stay as written, which is to say unknown.
            for index in again:
                steps[index].opaque = steps[index].includes
        return list(steps.values())

    def include(self, blocks: list[Any], handler_blocks: int) -> Outline:
        """The tasks in the blocks that an include has loaded, when the play has this many blocks of handlers."""
        self._describer.incomplete = False
        found = outline.outline_include(self._play, blocks, self._describer, handler_blocks)
        if self._describer.incomplete:
            with suppress(LimitError):
                return self._rendering(lambda each: outline.outline_include(self._play, blocks, each, handler_blocks))
        return found

    def _rendering(self, read: Callable[[Describer], T]) -> T:
        return isolated(lambda: read(Describer(self._play, Renderer(self._play), self._describer.has_hold)))
