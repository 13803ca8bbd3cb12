"""Makes core's loader record a gap for what it cannot load, and go on. Only `check` uses it, in its child."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ansible.errors import AnsibleError, AnsibleFileNotFound, AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.mod_args import ModuleArgsParser
from ansible.playbook import block, role, task
from ansible.playbook.base import FieldAttributeBase
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role.definition import RoleDefinition
from ansible.playbook.role.include import RoleInclude
from ansible.playbook.task_include import TaskInclude
from ansible.vars.manager import preprocess_vars

from ...._model.records import Gap, Hidden, Place
from ...._model.templates import holds_template, is_template
from ...._steps.modules import short_module_name
from ...compat import as_list, load_tasks_file, plain, text
from ...patches import replace, wrap
from ..fast_loader import copy_blocks, variables_gathered
from ..isolation import Renderer, causes_of
from ..limits import MOST_TASKS, TooLarge, watchdog
from ..places import place_of, position_of, shown_path
from . import removed_include
from .discovery import ROLE_PARTS
from .gaps import UnreadableError, gap_for, try_file
from .repository import Repository

_MOST_DEPTH = 60
_HIDDEN_BY: dict[str, Hidden] = {"tasks": "tasks", "vars": "variables", "defaults": "variables"}


class _EveryLookup:
    def __contains__(self, _name: str) -> bool:
        return True


class LenientLoader:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.gaps: list[Gap] = []
        # Every file and role that has been loaded, by its real path.
        self.visited: set[str] = set()
        self.variable_files: set[str] = set()
        self._files: dict[str, Gap | None] = {}
        self._vars_files: dict[str, list[str]] = {}
        self._handlers: dict[object, list[Any]] = {}
        self._tasks = self._depth = 0
        wrap(DataLoader, "load_from_file", self._load_file, "check")
        wrap(Play, "get_vars_files", self._readable_vars_files, "check")
        wrap(block, "load_list_of_tasks", self._load_tasks, "check")
        wrap(block.Block, "load", self._load_block, "check")
        wrap(role, "load_list_of_blocks", self._load_handlers_once, "check")
        wrap(RoleDefinition, "_load_role_name", self._name_role, "check")
        wrap(RoleDefinition, "_load_role_path", self._find_role, "check")
        wrap(Role, "_load_role_data", self._load_role, "check")
        wrap(Role, "_load_role_yaml", self._load_role_part, "check")
        # The rules go by a module's name as it is written, so none has to be found.
        wrap(
            ModuleArgsParser,
            "parse",
            lambda parse, parser, **_given: parse(parser, skip_action_validation=True),
            "check",
        )
        wrap(FieldAttributeBase, "_resolve_action", lambda _resolve, _owner, name, **_given: name, "check")
        wrap(FieldAttributeBase, "_resolve_group", lambda _resolve, _owner, name, **_given: (name, []), "check")
        replace(task, "lookup_loader", _EveryLookup(), "check")

    def begin_play(self) -> None:
        self.gaps, self._tasks = [], 0
        watchdog.begin_play()

    def take_gaps(self) -> list[Gap]:
        gaps, self.gaps = list(dict.fromkeys(self.gaps)), []
        return gaps

    @contextmanager
    def as_gap(self, kind: str, name: str, place: Place, hides: Hidden) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.gaps.append(gap_for(error, kind, name, place, hides))

    def path_of_role(self, name: str, include: Any, play: Any) -> str | None:
        with self.as_gap("role", name, place_of(include), "handlers"):
            manager, collections = play.get_variable_manager(), include.collections
            role = RoleInclude.load(name, play, None, None, manager, play.get_loader(), collections)
            return text(role.get_role_path())
        return None

    def _load_file(self, load: Any, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
        path = text(loader.path_dwim(file_name))
        # Core would parse a play's `vars_files` again for each task.
        kwargs.pop("cache", None)
        if path not in self._files and os.path.isfile(path):
            self.visited.add(os.path.realpath(path))
            self._files[path] = try_file(path, lambda: load(loader, file_name, *args, **{**kwargs, "unsafe": True}))
        if gap := self._files.get(path):
            raise UnreadableError(gap)
        return load(loader, file_name, *args, **kwargs)

    def _readable_vars_files(self, get_files: Any, play: Any) -> list[Any]:
        """Core gives up on all the play's variables over one of these files, so each is tried first."""
        if play._uuid not in self._vars_files:
            kept = self._vars_files[play._uuid] = []
            for entry in get_files(play):
                place = position_of(entry) or place_of(play)
                name = " or ".join(map(text, as_list(entry)))
                with self.as_gap("file", name, place, "variables"):
                    kept += self._first_of(as_list(entry), play)
        return self._vars_files[play._uuid]

    def _first_of(self, names: list[Any], play: Any) -> list[str]:
        loader, path = play.get_loader(), ""
        for name in names:
            naming, name = Renderer(play).render(name) if is_template(name) else ("rendered", name)
            if naming == "undefined":
                # Core leaves it out too, until it has a host.
                return []
            if naming != "rendered":
                raise AnsibleUndefinedVariable(name)
            with suppress(AnsibleFileNotFound):
                path = path or loader.path_dwim_relative_stack(play.get_search_path(), "vars", name)
        if not path:
            raise AnsibleFileNotFound(file_name=names[-1])
        self.variable_files.add(os.path.realpath(path))
        preprocess_vars(load_tasks_file(loader, path))
        return [text(path)]

    def _load_handlers_once(self, load: Any, entries: Any, **context: Any) -> list[Any]:
        """Loads a role's handlers once and copies them after that, since a role may be imported thousands of times."""
        role = context["role"]
        key = (role._role_path, role._from_files.get("handlers"))
        if not context.get("use_handlers"):
            return list(load(entries, **context))
        if key not in self._handlers:
            before = (len(self.gaps), variables_gathered())
            blocks = list(load(entries, **context))
            if before != (len(self.gaps), variables_gathered()):
                return blocks
            self._handlers[key] = copy_blocks(blocks, None, None)
        return copy_blocks(self._handlers[key], role, context["play"])

    def _load_block(self, load: Any, data: Any, play: Any = None, **context: Any) -> Any:
        try:
            return load(data, play=play, **context)
        except Exception as error:
            place = position_of(data) or place_of(play)
            may_hold_handlers = context.get("use_handlers") or "import_role" in str(plain(data))
            self.gaps.append(gap_for(error, "file", place.file, place, "handlers" if may_hold_handlers else "tasks"))
            return load([], play=play, **context)

    def _count(self, more: int) -> None:
        self._tasks += more
        if self._tasks > MOST_TASKS:
            raise TooLarge(f"it loads more than {MOST_TASKS:,} tasks, handlers and roles")

    def _load_tasks(self, load: Any, entries: Any, **context: Any) -> list[Any]:
        if not isinstance(entries, list):
            return list(load(entries, **context))
        self._count(len(entries))
        if self._depth > _MOST_DEPTH:
            raise TooLarge("its roles or imports contain each other", is_broken=True)
        self._depth += 1
        try:
            return [each for entry in entries for each in self._load_task(load, entry, context)]
        finally:
            self._depth -= 1

    def _load_task(self, load: Any, entry: Any, context: dict[str, Any]) -> list[Any]:
        written = entry if isinstance(entry, dict) else {}
        if removed := removed_include.keyword_in(written):
            place = position_of(entry) or place_of(context["block"])
            self.gaps.append(removed_include.gap_at(place, "`include_tasks` or `import_tasks`"))
            forms = removed_include.as_imports(entry, removed, bool(context.get("use_handlers")))
            entries = [_as_an_include(each, "import_tasks", context) if dynamic else each for each, dynamic in forms]
            return [loaded for each in entries for loaded in self._load_task(load, each, context)]
        try:
            return list(load([entry], **context))
        except Exception as error:
            place = position_of(entry) or place_of(context["block"])
            if not written:
                self.gaps.append(Gap("file", place.file, place, "a task must be a mapping", "tasks", is_broken=True))
                return []
            keys = {short_module_name(text(key)): key for key in written}
            hides: Hidden = "handlers" if context.get("use_handlers") or "import_role" in keys else "tasks"
            target = written.get(keys.get("import_tasks") or keys.get("import_role"))
            name = target.get("file") or target.get("name") if isinstance(target, Mapping) else target
            gap = gap_for(error, "role" if "import_role" in keys else "include", text(name), place, hides)
        if gap.kind == "include" and "import_tasks" in keys and hides == "tasks" and is_template(name):
            # Its candidates can be followed as those of a dynamic include.
            return self._load_task(load, _as_an_include(entry, keys["import_tasks"], context), context)
        if gap.kind == "include" and not holds_template(name) and os.sep not in text(name):
            gap = gap._replace(kind="file", name=place.file, why=f"it imports {name}, which is missing", is_broken=True)
        self.gaps.append(gap)
        return []

    def _name_role(self, read_name: Any, definition: Any, written: Any) -> Any:
        """Leaves the role's name unrendered. `_find_role` renders it, and can report a failure as a gap."""
        name = written.get("role", written.get("name")) if isinstance(written, Mapping) else None
        return name if name and isinstance(name, str) else read_name(definition, written)

    def _find_role(self, find: Any, definition: Any, name: str) -> tuple[str, str]:
        place, why = (
            position_of(name) or position_of(definition._ds) or place_of(definition._play),
            "it is not installed",
        )
        try:
            found: tuple[str, str] = find(definition, name)
            if any(os.path.isdir(os.path.join(found[1], part)) for part in ROLE_PARTS) or _has_files(found[1]):
                return found
            why = "its folder is empty"
        except AnsibleError as error:
            if is_template(name) and not (gap := gap_for(error, "role", name, place, "handlers")).is_broken:
                why = gap.why
        if path := self.repository.contents.role_named(text(name), os.path.abspath(place.file)):
            definition._role_collection, path = self.repository.collection_of(path) or (None, path)
            return os.path.basename(path) if definition._role_collection else name, path
        self.gaps.append(Gap("role", text(name), place, why, "handlers"))
        return name, os.path.join(os.devnull, text(name).strip(os.sep))

    def _load_role(self, load: Any, role: Any, definition: Any, **context: Any) -> None:
        path = text(definition.get_role_path())
        self._count(1)
        self.visited.add(os.path.realpath(path))
        if _is_among(path, context.get("parent_role")) and not role.from_include:
            place = position_of(definition._ds) or place_of(definition._play)
            why = f"the role `{definition.role}` depends on itself"
            self.gaps.append(Gap("file", place.file, place, why, "plays", is_broken=True))
            definition._role_path = os.path.join(os.devnull, "cycle")
        with self.as_gap("role", text(definition.role), _main_of(path, "meta"), "handlers"):
            load(role, definition, **context)

    def _load_role_part(self, load: Any, role: Any, part: str, *args: Any, **kwargs: Any) -> Any:
        hides = _HIDDEN_BY.get(part, "handlers")
        main = kwargs.get("main")
        try:
            data = load(role, part, *args, **kwargs)
        except AnsibleError as error:
            place = position_of(main) or _main_of(role._role_path, part)
            gap = gap_for(error, "file", place.file, place, hides)
            if main and not any(isinstance(cause, UnreadableError) for cause in causes_of(error)):
                gap = Gap("include", f"{role.get_name()}: {part}/{main}", place, "the file is missing", hides)
            self.gaps.append(gap._replace(hides="plays") if main == "argument_specs" else gap)
            return None
        is_list = part in ("tasks", "handlers")
        if data and not isinstance(data, list if is_list else Mapping):
            place = position_of(data) or _main_of(role._role_path, part)
            why = f"a role's {part} must be a {'list' if is_list else 'mapping'}"
            self.gaps.append(Gap("file", place.file, place, why, hides, is_broken=True))
            return None
        return data


def _as_an_include(entry: Any, action: str, context: dict[str, Any]) -> Any:
    """Rewrites an import as `include_tasks`, inside a block that passes its keywords on to the included tasks."""
    entry["include_tasks"] = entry.pop(action)
    own = {"include_tasks", "listen", *TaskInclude.VALID_INCLUDE_KEYWORDS} - {"tags"}
    others = {key: entry.pop(key) for key in list(entry) if key not in own and not key.startswith("with_")}
    handed_down = {key: value for key, value in others.items() if key in block.Block.fattributes}
    return entry if context.get("use_handlers") else {"block": [entry], **handed_down}


def _has_files(folder: str) -> bool:
    with suppress(OSError):
        return any(not name.startswith(".") for name in os.listdir(folder))
    return False


def _is_among(path: str, role: Any) -> bool:
    """Whether this role, or one that has it as a dependency, is the one at the path."""
    if role is None:
        return False
    return role._role_path == path or (not role.from_include and any(_is_among(path, r) for r in role.get_parents()))


def _main_of(role: str, part: str) -> Place:
    paths = [os.path.join(role, part, name) for name in ("main.yml", "main.yaml", "main.json", "main")]
    return Place(shown_path(next(filter(os.path.isfile, paths), role)), 1)
