"""Reads plays ahead into outlines. It changes core's objects freely, so it belongs in the isolated child."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from typing import Any

from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.role_include import IncludeRole

from ..._model.declarations import OF_A_BLOCK, is_known
from ..._model.hold_variable import hold_names
from ..._model.options import PLAY_OPTIONS
from ..._model.records import Handler, HoldSetting, Outline, Step, Unreached
from ..._model.templates import holds_template
from ..._templates.scanner import variables_in
from ..compat import C, as_list, meta_of, name_of, plain, text
from . import parents
from .describe import Describer
from .includes import Loaded, handler_with_steps, load_include
from .inventory import is_set_for, variables_of
from .isolation import Renderer
from .limits import MOST_TASKS, TooLarge, watchdog
from .patterns import patterns_in
from .places import place_of, place_of_keyword
from .scope_settings import note_scope, note_scopes

_ENDS = ("end_play", "end_host", "end_batch", "end_role")


def outline_plays(plays: list[Any], basedir: str | None, start_at: str | None = None) -> list[Outline]:
    outlines = []
    seen: Counter[tuple[str, str]] = Counter()
    for play in plays:
        if basedir:
            play.get_loader().set_basedir(play._included_path or basedir)
        watchdog.begin_play()
        reader = PlayReader(play, start_at)
        try:
            outline = reader.read()
        except TooLarge as stop:
            raise TooLarge(f"the play at {place_of(play)}: {stop.why}") from None
        start_at = reader.start_at
        seen[outline.place.file, outline.key] += 1
        if (count := seen[outline.place.file, outline.key]) > 1:
            outline.key += f" #{count}"
        outlines.append(outline)
    return outlines


def outline_running_play(play: Any, start_at: str | None) -> Outline:
    """Reads a play that has started. Core has already added its roles' handlers, which must not count twice."""
    play.handlers = play.handlers[len(play.compile_roles_handlers()) :]
    return PlayReader(play, start_at).read()


def bare_outline(play: Any) -> Outline:
    """An outline with the play's name and settings, and no tasks or handlers."""
    source = getattr(play, "_ds", None) or {}
    key = text(source.get("name") or source.get("hosts") or "")
    # ansible-runner's callback adds `_2` and so on to the uuid of each later `serial` batch.
    uid = text(play._uuid).partition("_")[0]
    outline = Outline(uid, text(play.get_name()), place_of(play), key, strategy=text(play.strategy))
    outline.pins_strategy = "strategy" in source
    outline.missing_handler_is_fatal = bool(C.ERROR_ON_MISSING_HANDLER)
    outline.has_ledger = "belfry.handlers.ledger" in as_list(C.CALLBACKS_ENABLED)
    return outline


def unread_outline(play: Any, hold_variables: Iterable[str]) -> Outline:
    """For a play that could not be read ahead: one opaque include, and holds whose values are not known."""
    outline = bare_outline(play)
    outline.tasks = [Step("unread", outline.name, "include_tasks", outline.place, includes=True, opaque=True)]
    outline.holds = [HoldSetting("play", None, name, may_change=True) for name in hold_variables]
    outline.is_narrowed = set(play.only_tags) != {"all"} or bool(play.skip_tags)
    return outline


def outline_include(play: Any, blocks: list[Any], describer: Describer, blocks_loaded: int) -> Outline:
    """Outlines the tasks that an include has just loaded. It changes nothing and follows no nested include."""
    reader = PlayReader(play, None, describer)
    reader.outline.partial = True
    reader.outline.handler_blocks = [[] for _ in range(blocks_loaded)]
    reader.walk(blocks, None)
    return reader.outline


class PlayReader:
    def __init__(self, play: Any, start_at: str | None, describer: Describer | None = None) -> None:
        self.play = play
        self.start_at = start_at
        self.renderer = Renderer(play)
        self.describer = describer or Describer(play, self.renderer)
        self.outline = bare_outline(play)
        self._past_end = False
        self._behind_opaque = False
        self._may_get_more_variables = False
        # Handlers whose rendered name has a variable that a role included later could give another value.
        self._open_names: dict[Handler, Any] = {}
        self._uses: set[tuple[str, str]] = set()
        self._everything_selected = set(play.only_tags) == {"all"} and not play.skip_tags
        self.outline.is_narrowed = not self._everything_selected

    def read(self) -> Outline:
        play, outline = self.play, self.outline
        self._variables = self.renderer.variables()
        self._read_settings()
        self._read_holds()
        note_scopes(play, outline, self._variables)
        self.describer.has_hold = bool(outline.holds)
        roles = [use for role in play.roles if not role.from_include for use in self._uses_of(role, [])]
        self._load_handlers([block for role, _repeat in roles for block in role._handler_blocks] + play.handlers)
        self.walk(play.pre_tasks, outline.unreached)
        for role, repeat in roles:
            self._note_strays(role, role._role_params)
            self.walk(role._task_blocks, outline.unreached or ("repeat" if repeat else None))
        self.walk(play.tasks + play.post_tasks, outline.unreached)
        outline.patterns = patterns_in(outline, play.get_variable_manager()._inventory)
        if self._may_get_more_variables:
            # A role that is included later may define the variables that these names lack.
            for handler in outline.handlers:
                handler.naming = "unknown" if handler.naming == "undefined" else handler.naming
        return outline

    def _read_holds(self) -> None:
        manager = self.play.get_variable_manager()
        of_hosts = {variables_of(manager, manager._inventory.get_host(name)) for name in self.outline.hosts}
        if any(map(hold_names, (self._variables, *of_hosts))):
            from .holds import holds_in

            self.outline.holds = holds_in(self.play, self.outline, self._variables)

    def _read_settings(self) -> None:
        play, outline = self.play, self.outline
        for option in PLAY_OPTIONS:
            if f"belfry_{option}" in self._variables:
                outline.options[option] = self._render(self._variables[f"belfry_{option}"])
        outline.strategy = text(self._render(play.strategy))
        outline.unreached = self._lack_of_hosts()
        manager = play.get_variable_manager()
        hosts = map(manager._inventory.get_host, outline.hosts)
        if "belfry_serial" in self._variables or is_set_for(hosts, manager, {"belfry_serial"}):
            outline.strays.append(("belfry_serial", outline.place))
        if play.skip_tags:
            empty = Play()
            empty._loader, empty._variable_manager, empty.tags = play._loader, play._variable_manager, play.tags
            empty.only_tags, empty.skip_tags = play.only_tags, play.skip_tags
            tasks = [
                task for block in empty.compile() for task in block.filter_tagged_tasks(self._variables).get_tasks()
            ]
            outline.implicit_flushes = any(meta_of(task) == "flush_handlers" for task in tasks)

    def _render(self, value: object) -> Any:
        return self.renderer.render(value)[1] if holds_template(value) else plain(value)

    def _lack_of_hosts(self) -> Unreached | None:
        inventory, pattern = self.play.get_variable_manager()._inventory, self._render(self.play.hosts)
        try:
            if holds_template(pattern):
                return "no_host"
            self.outline.all_hosts = frozenset(map(name_of, inventory.get_hosts(pattern, True, True)))
            if not self.outline.all_hosts:
                return "no_host"
            self.outline.hosts = frozenset(map(name_of, inventory.get_hosts(pattern, ignore_restrictions=True)))
            return None if self.outline.hosts else "limit"
        except Exception:
            return "no_host"

    def _uses_of(self, role: Any, chain: list[Any]) -> Iterator[tuple[Any, bool]]:
        """Yields the role after its dependencies, each with whether core will skip it as a duplicate."""
        chain = [*chain, role]
        for dependency in role.get_direct_dependencies():
            yield from self._uses_of(dependency, chain)
        for block in (*role._task_blocks, *role._handler_blocks):
            block._dep_chain, block._play = chain, self.play
        use = (role._role_path, parents.digest([role._role_params, role.vars]))
        yield role, use in self._uses and not role._metadata.allow_duplicates
        self._uses.add(use)

    def _load_handlers(self, blocks: list[Any], unreached: Unreached | None = None) -> None:
        for block in blocks:
            handlers = [self._handler(task) for task in block.block]
            for handler, task in zip(handlers, block.block, strict=True):
                handler.unreached = unreached or self.outline.unreached
                self._note_misplaced_settings(task)
                if handler.naming == "rendered" and variables_in(handler.source_name) - {*parents.parameters_of(task)}:
                    self._open_names[handler] = task
            self.outline.handler_blocks.append(handlers)
            self._note_strays(block, block.vars, *OF_A_BLOCK)

    def _handler(self, task: Any) -> Handler:
        return handler_with_steps(task, self.describer)

    def _note_misplaced_settings(self, task: Any) -> None:
        if "belfry_scope" not in self.play.get_variable_manager().extra_vars:
            note_scope(self.outline, task.get_vars().get("belfry_scope"), f"at {place_of(task)}")
        for name in hold_names(task.vars):
            self.outline.strays.append(("belfry_hold", place_of_keyword(task, "vars", name)))

    def _note_strays(self, owner: Any, variables: Any, *allowed: str) -> None:
        for name in (*variables, *owner.vars):
            if (is_known(name) or name == "belfry_hold") and name not in (
                "belfry_ignore",
                "belfry_needed",
                "belfry_verify",
                *allowed,
            ):
                self.outline.strays.append((text(name), place_of_keyword(owner, "vars", name)))

    def walk(self, items: list[Any], unreached: Unreached | None) -> None:
        for item in items:
            if not isinstance(item, Block):
                self._read_task(item, unreached)
                continue
            self._note_strays(item, ())
            if item._parent is not None and getattr(item._parent, "statically_loaded", False):
                self._note_strays(item._parent, ())
            self.walk(item.block, unreached)
            self.walk(item.rescue, unreached or "rescue")
            self.walk(item.always, unreached)

    def _read_task(self, task: Any, unreached: Unreached | None) -> None:
        if task.implicit:
            return
        step = self.describer.describe(task)
        step.unreached = self._why_unreached(task, step, unreached)
        step.blocks_loaded, step.behind_opaque = len(self.outline.handler_blocks), self._behind_opaque
        step.opted_out = step.unreached == "tags" and "never" in as_list(task.tags)
        self.outline.tasks.append(step)
        self._note_misplaced_settings(task)
        self.outline.holds += [HoldSetting("play", None, name, True) for name in hold_names(step.facts) if step.runs]
        self._past_end |= step.meta in _ENDS and step.runs
        self._read_details(task, step)

    def _read_details(self, task: Any, step: Step) -> None:
        if step.includes:
            self._follow(task, step)

    def _why_unreached(self, task: Any, step: Step, outer: Unreached | None) -> Unreached | None:
        if outer == "tags" or not (self.outline.partial or self._selected(task)):
            return "tags"
        if self.start_at:
            names = (step.name, text(task.get_name()))
            if self.describer.uid_prefix or not any(n == self.start_at or fnmatch(n, self.start_at) for n in names):
                return "start_at"
            self.start_at = None
        if outer or step.conditions:
            return outer or "when"
        if step.loops and not (isinstance(task.loop, list) and task.loop and task.loop_with in (None, "items", "list")):
            return "loop"
        return "end" if self._past_end else None

    def _selected(self, task: Any) -> bool:
        tags = as_list(task.tags)
        if self._everything_selected and not holds_template(tags):
            return "never" not in tags or "always" in tags
        try:
            return bool(task.evaluate_tags(self.play.only_tags, self.play.skip_tags, all_vars=self._variables))
        except Exception:
            return False

    def _follow(self, task: Any, step: Step) -> None:
        known = len(self.play.roles)
        is_full = len(self.outline.tasks) > MOST_TASKS
        loaded = None if self.outline.partial or is_full else load_include(task, self.renderer)
        if loaded is None:
            step.opaque = self._behind_opaque = self._may_get_more_variables = True
        else:
            self._enter(task, loaded, known, step.unreached)

    def _enter(self, task: Any, loaded: Loaded, known: int, unreached: Unreached | None) -> None:
        """Reads what an include has loaded. `known` is the number of roles that the play had before it."""
        is_role = isinstance(task, IncludeRole)
        # A role that the included file imports also exports its variables to the play.
        if (is_role and task.public) or len(self.play.roles) > known + is_role:
            self._may_get_more_variables = True
            self._recheck_names()
        # The run loads these again under new uids, which must not be mistaken for the child's.
        outer_prefix, self.describer.uid_prefix = self.describer.uid_prefix, f"{os.getpid()}~"
        self._load_handlers(loaded[1], unreached)
        self.walk(loaded[0], unreached)
        self.describer.uid_prefix = outer_prefix

    def _recheck_names(self) -> None:
        """Marks a handler's name as unknown if this include changes it: core may render it before or after."""
        renderer = Renderer(self.play)
        for handler, task in list(self._open_names.items()):
            if renderer.render(task.name, task) != ("rendered", handler.name):
                handler.naming, handler.name = "unknown", handler.source_name
                del self._open_names[handler]
