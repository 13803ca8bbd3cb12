"""Reads a play for `check`. No run will show what a templated include loads, so it follows every candidate."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ansible.playbook.role_include import IncludeRole

from ...._model.records import Candidacy, Condition, Gap, Handler, Hidden, Outline, Step
from ...._model.templates import holds_template, is_template
from ...._templates.evaluator import ANYTHING
from ...compat import text
from .. import includes
from ..includes import Loaded
from ..outline import PlayReader
from ..places import place_of, shown_path
from ..scopes import Scopes
from . import candidates
from .discovery import handler_names_beside
from .handler_cache import HandlerCache
from .lenient_loader import LenientLoader


class _Target(NamedTuple):
    """One thing that an include may load."""

    name: str
    load: Callable[[], Loaded]
    is_guessed: bool = False


class CheckReader(PlayReader):
    def __init__(self, play: Any, lenient: LenientLoader, alone: bool) -> None:
        super().__init__(play, None)
        self._lenient = lenient
        scopes = Scopes(play, self.renderer)
        self._possible = candidates.Variables(self.renderer, scopes)
        self._handlers = HandlerCache(play, self.describer, scopes)
        self._behind: Hidden | None = None
        self._candidacy: Candidacy | None = None
        self.outline.alone = self._may_get_more_variables = alone
        play.get_vars_files()
        self._take_gaps()

    def _take_gaps(self, step: Step | None = None) -> None:
        for gap in self._lenient.take_gaps():
            self.outline.gaps.append(gap._replace(step=step))
            self.renderer.lacks_variables |= gap.hides == "variables"
            if gap.hides in ("handlers", "tasks"):
                self._may_get_more_variables = True
                if step:
                    step.opaque = True
                if not (step and step.in_handlers):
                    self._behind_opaque = True
                    self._behind = "handlers" if "handlers" in (gap.hides, self._behind) else "tasks"

    def read(self) -> Outline:
        outline = super().read()
        for role in self.play.roles[:1] if outline.alone else ():
            outline.neighbours = handler_names_beside(text(role._role_path))
        notifies = (entry for step in outline.steps for entry in step.notify)
        if all(entry.literal for entry in notifies) and all(each.naming == "literal" for each in outline.handlers):
            # No name is a template, so a file of variables that is missing or encrypted hides nothing.
            outline.gaps = [gap for gap in outline.gaps if gap.hides != "variables" or gap.is_broken]
        return outline

    def read_fragment(self, include: Any, path: str) -> Outline:
        """Reads one more task file of a role, as if it came after the play's last flush."""
        whole = self.outline
        self.outline = replace(whole, tasks=[], handler_blocks=list(whole.handler_blocks), strays=[], gaps=[])
        self.outline.is_fragment, self._past_end = True, False
        behind, known = (self._behind, self._behind_opaque), len(self.play.roles)
        if loaded := self._try(include, _Target(path, partial(includes.load_file, include, self.play, path)), None):
            self._enter(include, loaded, known, whole.unreached)
        fragment, self.outline = self.outline, whole
        self._behind, self._behind_opaque = behind
        return fragment

    def _read_details(self, task: Any, step: Step) -> None:
        step.behind, step.candidacy = self._behind, self._candidacy
        self._resolve_notify(task, step)
        self._possible.note(task, step)
        if not step.includes:
            return
        outer, tasks = self._candidacy, self.outline.tasks
        targets = self._targets(task, step)
        for target in targets:
            known, first = len(self.play.roles), len(tasks)
            if loaded := self._try(task, target, step):
                self._candidacy = "guessed" if target.is_guessed else outer or ("matched" if len(targets) > 1 else None)
                blocks = len(self.outline.handler_blocks)
                self._enter(task, loaded, known, step.unreached or ("when" if len(targets) > 1 else None))
                # That the play has no host must not hide that this include may be skipped.
                for handler in (each for block in self.outline.handler_blocks[blocks:] for each in block):
                    if handler.unreached == "no_host" and (step.gates or len(targets) > 1):
                        handler.unreached = "when"
                if includes.varies_by_item(task, loaded):
                    self._forget_looped_names(blocks)
            for each in tasks[first:] if len(targets) > 1 else ():
                each.gates |= {_condition_for(target)}
        self._candidacy = outer

    def _forget_looped_names(self, first_block: int) -> None:
        for block in self.outline.handler_blocks[first_block:]:
            for handler in (each for each in block if is_template(each.source_name)):
                handler.naming, handler.name = "unknown", handler.source_name

    def _handler(self, task: Any, nested: bool = False) -> Handler:
        handler = self.describer.handler(task, nested) if nested else self._handlers.handler(task)
        self._resolve_notify(task, handler)
        if handler.includes:
            targets = self._targets(task, handler)
            for target in targets:
                blocks = (self._try(task, target, handler) or [[]])[0]
                parts = [part for block in blocks for each in block.block for part in self._handler(each, True).parts]
                for part in parts if len(targets) > 1 else ():
                    part.conditions += (Condition(_condition_for(target), handler.place, True, True),)
                    part.gates |= {_condition_for(target)}
                handler.steps += tuple(parts)
            handler.opaque |= any(step.opaque for step in handler.steps)
            if not handler.opaque:
                self.describer.narrow_settings(task, handler)
        return handler

    def _resolve_notify(self, task: Any, step: Step) -> None:
        entries = list(step.notify)
        for number, entry in enumerate(entries):
            if not entry.literal:
                choices = candidates.choices_of(entry.text, task, self._possible)
                names = tuple(each.name for each in choices if not is_template(each.name))
                entries[number] = entry._replace(choices=choices, guess=entry.guess or names)
        step.notify = tuple(entries)

    def _try(self, task: Any, target: _Target, step: Step | None) -> Loaded | None:
        loaded, is_role = None, isinstance(task, IncludeRole)
        kind, place = "role" if is_role else "include", place_of(task)
        with self._lenient.as_gap(kind, target.name, place, "handlers" if is_role else "tasks"):
            loaded = target.load()
        self._take_gaps(step)
        return loaded

    def _targets(self, task: Any, step: Step) -> list[_Target]:
        if includes.is_recursive(task):
            # The outer pass through the same file reads what this one would.
            return []
        is_role = isinstance(task, IncludeRole)
        written = [task._role_name, *task._from_files.values()] if is_role else [task.args.get("_raw_params")]
        targets: list[_Target] = []
        if not (why := includes.limit_reached(task, self.play)):
            targets, is_whole = self._role_targets(task) if is_role else self._file_targets(task)
            why = "only a run can tell what it loads" if holds_template(written) else "the file is missing"
            why = "" if is_whole else why
        if why and step.in_handlers and not is_role and candidates.is_left_empty(written[0], task, self._possible):
            # The file's name is empty by default, so this is no gap. The inventory may still set it.
            step.opaque = True
        elif why:
            self._lenient.gaps.append(Gap("include", ": ".join(map(text, written)), step.place, why, "tasks"))
            self._take_gaps(step)
        return targets

    def _file_targets(self, task: Any) -> tuple[list[_Target], bool]:
        files, is_whole = candidates.files_of(task, self.play, self._possible)
        load = partial(includes.load_file, task, self.play)
        return [_Target(shown_path(each.path), partial(load, each.path), each.is_guessed) for each in files], is_whole

    def _role_targets(self, task: Any) -> tuple[list[_Target], bool]:
        uses, is_whole = candidates.roles_of(task, self._possible, lambda: self._lenient.repository.contents)
        targets = {}
        for name, files in uses:
            found = list(self._entries(task, name, files))
            is_whole &= bool(found) and files.get("tasks") != ANYTHING and ANYTHING not in files.get("handlers", "")
            targets.update({target.name: target for target in found})
        return list(targets.values()), is_whole

    def _entries(self, task: Any, name: str, files: dict[str, str]) -> Iterator[_Target]:
        load = partial(includes.load_role, task, self.play, name)
        known = {kind: file for kind, file in files.items() if ANYTHING not in file}
        if ANYTHING not in files.get("tasks", ""):
            yield _Target(
                ": ".join([name, *(os.path.splitext(file)[0] for file in known.values())]), partial(load, known)
            )
        elif role := self._lenient.path_of_role(name, task, self.play):
            for each in candidates.role_files_like(files["tasks"], role):
                file = os.path.relpath(each.path, os.path.join(role, "tasks"))
                entry = partial(load, {**known, "tasks": file})
                yield _Target(f"{name}: {os.path.splitext(file)[0]}", entry, each.is_guessed)


def _condition_for(target: _Target) -> str:
    """A condition that no other candidate of the include shares."""
    return f"included == {target.name!r}"
