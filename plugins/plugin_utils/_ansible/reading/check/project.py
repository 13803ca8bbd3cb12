"""Reads all that `check` was asked about, one play at a time, in the isolated child."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.playbook_include import PlaybookInclude
from ansible.playbook.task_include import TaskInclude
from ansible.utils.collection_loader._collection_config import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import (
    _get_collection_name_from_path,
    _get_collection_playbook_path,
)
from ansible.vars import manager as variable_manager_module

from ...._model.errors import BelfryError
from ...._model.records import Gap, Outline, Place
from ...compat import C, load_tasks_file, text
from ...patches import wrap
from ..limits import MOST_PLAYS, TooLarge
from ..parents import digest
from ..parts import Part, Selection, Subject
from ..places import position_of, shown_path
from . import discovery, removed_include
from .candidates import task_files_in
from .gaps import gap_for, gaps_for_refused_code
from .lenient_loader import LenientLoader
from .play_reader import CheckReader
from .repository import Repository

_config: Any = AnsibleCollectionConfig


def _outline_of_gaps(gaps: list[Gap]) -> Part:
    return Part(tuple(gaps), Outline("", "", gaps[0].place, gaps=gaps))


class ProjectReader:
    def __init__(self, manager: Any, names: Sequence[str], selection: Selection, scratch: str) -> None:
        sys.dont_write_bytecode = True
        # Nearly all that is loaded lives until its play is read, so frequent searches for garbage find none.
        gc.freeze()
        gc.set_threshold(50_000)
        self._manager, self._loader, self._selection = manager, manager._loader, selection
        self._apply_limit()
        paths = {name: os.path.abspath(name) for name in names if os.path.exists(name)}
        folders = [path for path in paths.values() if os.path.isdir(path) and not discovery.role_around(path)]
        self._found = [discovery.contents_of(folder) for folder in folders]
        self._repository = Repository([*paths.values()] or [os.getcwd()], self._found, scratch)
        self._repository.enter(os.getcwd())
        self._lenient = LenientLoader(self._repository)
        found = [path for each in self._found for path in each.playbooks]
        # A playbook may depend on the one that imports it, so that is read first.
        depths = discovery.depths_of(found, self._repository.collections)
        self._imported = {path for path in found if depths[path]} - set(paths.values())
        self._playbooks = sorted(found, key=depths.__getitem__)
        self._roles = [path for each in self._found for path in each.roles]
        for name in names:
            if paths.get(name) not in folders:
                self._add(name, paths.get(name))
        self._seen: set[object] = set()
        self._importing: list[str] = []
        self._plays, self._is_loaded = 0, False
        self._load_play: Callable[..., Any] = Play.load
        self._deferred: dict[str, tuple[str, str | None, Any]] = {}
        wrap(Play, "load", self._defer_play, "check")
        if not manager._inventory.hosts:
            # For a play on localhost, core would run the repository's vars plugins.
            wrap(variable_manager_module, "get_vars_from_path", lambda *_given: {}, "check")
        wrap(PlaybookInclude, "load", self._import_playbook, "check")

    def _apply_limit(self) -> None:
        inventory, limit = self._manager._inventory, self._selection.limit
        inventory.remove_restriction()
        inventory.subset(limit or None)
        inventory.clear_pattern_cache()
        if limit and not inventory.get_hosts("all") and not inventory.get_hosts("localhost"):
            empty = "" if inventory.hosts else ", which is empty; give one with -i"
            raise BelfryError(f"{self._selection.limit_flag} `{limit}` matches no host of the inventory{empty}")

    def _add(self, name: str, path: str | None) -> None:
        if path is None:
            if not (resource := _get_collection_playbook_path(name)):
                raise BelfryError(f"cannot load the playbook {name}: {os.path.abspath(name)} is missing")
            self._playbooks.append(text(resource[1]))
        elif (role := discovery.role_around(path)) and not discovery.is_playbook(path):
            self._roles.append(role)
        elif os.path.isfile(path):
            self._playbooks.append(path)
        else:
            raise BelfryError(f"cannot load the playbook {name}: {path} is not a file")

    def read(self) -> Iterator[Subject | Part]:
        sealed = [path for each in self._found for path in each.sealed if self._may_be_a_playbook(path)]
        playbooks, roles = list(dict.fromkeys(self._playbooks + sealed)), list(dict.fromkeys(self._roles))
        for number, path in enumerate(playbooks + roles):
            if path in sealed and os.path.realpath(path) in self._lenient.variable_files:
                continue
            is_role = number >= len(playbooks)
            folder = path if is_role else os.path.dirname(path)
            yield Subject(shown_path(path), folder, number + 1, len(playbooks) + len(roles))
            self._repository.enter(folder)
            _config.default_collection = None if is_role else _get_collection_name_from_path(path)
            yield from self._read_role(path) if is_role else self._read_playbook(path)
            if gaps := gaps_for_refused_code(Place(shown_path(path), 1)):
                yield _outline_of_gaps(gaps)
        for error in (error for each in self._found for error in each.unreadable):
            name = shown_path(error.filename)
            yield Subject(name, error.filename, len(playbooks + roles), len(playbooks + roles))
            yield _outline_of_gaps([Gap("file", name, Place(name, 1), f"{error.strerror}".lower(), "plays")])

    def _may_be_a_playbook(self, path: str) -> bool:
        try:
            return discovery.holds_plays(load_tasks_file(self._loader, path))
        except Exception:
            return True

    def _defer_play(self, _load: Any, data: Any, variable_manager: Any, loader: Any, vars: Any = None) -> Any:
        """Replaces `Play.load`. The empty play collects what imports add, and the real one is loaded later, once."""
        self._plays += 1
        if self._plays > MOST_PLAYS:
            raise TooLarge(f"it holds more than {MOST_PLAYS:,} plays")
        play: Any = Play()
        play._ds, play._loader, play.vars, play.tags, play.tasks = data, loader, {}, [], [Block()]
        self._deferred[play._uuid] = (loader.get_basedir(), _config.default_collection, vars)
        return play

    def _import_playbook(self, load: Any, entry: Any, basedir: str, **context: Any) -> Any:
        name = text(next(entry[key] for key in entry if key in C._ACTION_IMPORT_PLAYBOOK))
        place, before = position_of(entry) or Place(shown_path(self._importing[0]), 1), self._loader.get_basedir()
        if (use := f"{os.path.realpath(basedir)}/{name}") in self._importing:
            why = f"it imports {name}, which leads back here"
            self._lenient.gaps.append(Gap("file", place.file, place, why, "plays", is_broken=True))
            return None
        self._importing.append(use)
        playbook, collection = None, _config.default_collection
        with self._lenient.as_gap("playbook", name, place, "plays"):
            playbook = load(entry, basedir=basedir, **context)
        self._importing.pop()
        self._loader.set_basedir(before)
        _config.default_collection = collection if playbook is None else _config.default_collection
        return playbook

    def _read_playbook(self, path: str) -> Iterator[Part]:
        name, plays, included = shown_path(path), [], []
        self._lenient.begin_play()
        self._importing, self._deferred, self._plays = [path], {}, 0
        try:
            with self._lenient.as_gap("playbook", name, Place(name, 1), "plays"):
                plays = Playbook.load(path, variable_manager=self._manager, loader=self._loader).get_plays()
        except TooLarge as stop:
            self._lenient.gaps.append(Gap("playbook", name, Place(name, 1), stop.why, "plays", stop.is_broken))
        if gaps := self._lenient.take_gaps():
            yield _outline_of_gaps(gaps)
        for stand_in in plays:
            # Core keeps no positions in a JSON file.
            place = position_of(stand_in._ds) or Place(name, 0)
            if "hosts" not in stand_in._ds and (keyword := removed_include.keyword_in(stand_in._ds)):
                yield _outline_of_gaps([removed_include.gap_at(place, "`import_playbook`")])
                file = text(removed_include.file_and_words(stand_in._ds[keyword])[0])
                included.append(os.path.realpath(os.path.join(os.path.dirname(place.file), file)))
                continue
            added = [stand_in.vars, sorted(map(text, stand_in.tags)), stand_in.tasks[0].when]
            folder = os.path.realpath(self._deferred[stand_in._uuid][0])
            key: tuple[object, ...] = (os.path.realpath(place.file), place.line, folder, digest([stand_in._ds, added]))
            key = key if place.line else (*key, stand_in._uuid)
            if key in self._seen:
                yield Part(key)
            elif not (path in self._imported and place.line and key[:3] in self._seen):
                self._seen |= {key, key[:3]}
                for outline in self._or_gaps(place, lambda: self._read_play(stand_in, place)):  # noqa: B023
                    yield Part(key, outline)
        for file in filter(os.path.isfile, included):
            if file not in self._seen:
                self._seen.add(file)
                yield from self._read_playbook(file)

    def _or_gaps(self, place: Place, read: Callable[[], Iterator[Outline]]) -> Iterator[Outline]:
        self._lenient.begin_play()
        self._is_loaded = False
        try:
            try:
                yield from read()
                return
            except Exception as error:
                gap = gap_for(error, "play", str(place), place, "plays")
                # After core has loaded the play, the error may be ours, so the play is not called broken.
                self._lenient.gaps.append(Gap("play", str(place), place, gap.why, "plays") if self._is_loaded else gap)
        except TooLarge as stop:
            self._lenient.gaps.append(Gap("play", str(place), place, stop.why, "plays", stop.is_broken))
        yield Outline("", "", place, gaps=self._lenient.take_gaps())

    def _read_play(self, stand_in: Any, place: Place) -> Iterator[Outline]:
        folder, _config.default_collection, given = self._deferred[stand_in._uuid]
        self._loader.set_basedir(folder)
        play = self._load_play(stand_in._ds, variable_manager=self._manager, loader=self._loader, vars=given)
        play.vars, play.tags = {**play.vars, **stand_in.vars}, list({*play.tags, *stand_in.tags})
        if conditions := stand_in.tasks[0].when:
            for each in play.pre_tasks + play.roles + play.tasks + play.post_tasks:
                each._when = conditions + each.when
        yield self._reader(play, _tests_a_role(os.path.abspath(place.file))).read()

    def _reader(self, play: Any, alone: bool) -> CheckReader:
        self._is_loaded = True
        play.only_tags = set(self._selection.tags or C.TAGS_RUN or ["all"])
        play.skip_tags = set(self._selection.skip_tags or C.TAGS_SKIP or [])
        return CheckReader(play, self._lenient, alone)

    def _read_role(self, path: str) -> Iterator[Part]:
        outlines = self._or_gaps(Place(shown_path(path), 1), lambda: self._read_alone(path))
        return (Part((path, number), outline) for number, outline in enumerate(outlines))

    def _read_alone(self, path: str) -> Iterator[Outline]:
        """Reads the role without a playbook, and then each of its task files that nothing has included."""
        visited, files = self._lenient.visited, task_files_in(path)
        mains = [file for file in files if os.path.splitext(file)[0] == os.path.join(path, "tasks", "main")]
        is_new = not visited.issuperset(map(os.path.realpath, [path, *mains]))
        if not is_new and visited.issuperset(map(os.path.realpath, files)):
            return
        collection, name = self._repository.collection_of(path), os.path.basename(path)
        self._loader.set_basedir(_playbook_folder_for(path))
        data = {
            "name": f"the role {name}",
            "hosts": "all",
            "roles": [f"{collection[0]}.{name}" if collection else path],
        }
        play = self._load_play(data, variable_manager=self._manager, loader=self._loader)
        role = play.roles[0]
        role._role_name = name
        reader = self._reader(play, alone=True)
        reader.outline.place = Place(shown_path(next(iter(mains + files), path)), 1)
        outline = reader.read()
        if is_new:
            yield outline
        for file in files:
            if os.path.realpath(file) not in visited:
                around = Block(play=play, role=role)
                include = TaskInclude.load({"include_tasks": file}, around, role, None, self._manager, self._loader)
                yield reader.read_fragment(include, file)


def _playbook_folder_for(role: str) -> str:
    """Where a playbook would lie that finds this role and its neighbours."""
    return role.rpartition("/roles/")[0] or os.path.dirname(role)


def _tests_a_role(playbook: str) -> bool:
    """Whether the playbook is a role's test, which may lack the handlers and variables of a real caller."""
    folders = (each for each in discovery.upwards(playbook) if os.path.basename(each) in ("tests", "test", "molecule"))
    return any(discovery.is_role(os.path.dirname(folder)) for folder in folders)
