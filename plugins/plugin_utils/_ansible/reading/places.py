"""Finds where a task, a play or a value was written."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from ..._model.records import Place
from ..compat import Origin, plain, text

NOWHERE = Place("<unknown>", 0)
# The links that `check` makes so that core finds a collection's checkout, each with its target.
LINKS: dict[str, str] = {}


@cache
def shown_path(path: str) -> str:
    """Relative to the working directory where it lies below it, and absolute otherwise."""
    path = next((to + path.removeprefix(link) for link, to in LINKS.items() if f"{path}/".startswith(f"{link}/")), path)
    below = os.path.join(os.getcwd(), "")
    for spelling in (os.path.abspath(path), os.path.realpath(path)):
        if spelling.startswith(below):
            return spelling.removeprefix(below)
    return os.path.abspath(path)


def position_of(value: object) -> Place | None:
    if Origin is None:
        path, line, _column = getattr(value, "ansible_pos", (None, 0, 0))
    else:
        origin = value if isinstance(value, Origin) else Origin.get_tag(value)
        path, line = (origin.path, origin.line_num) if origin else (None, 0)
    return Place(shown_path(text(path)), line) if path and line else None


def place_of(owner: Any) -> Place:
    source = getattr(owner, "_ds", None)
    if isinstance(source, list):
        source = source[0] if source else None
    found = position_of(source) or position_of(getattr(owner, "_role_name", None))
    return found or _json_files.find(owner, source) or NOWHERE


def place_of_keyword(owner: Any, keyword: str, value: object = None) -> Place:
    source = getattr(owner, "_ds", None)
    keys = (key for key in source if key == keyword) if isinstance(source, Mapping) else iter(())
    return position_of(value) or position_of(next(keys, None)) or place_of(owner)


def _fingerprint(mapping: Mapping[str, object]) -> str:
    # Core adds `collections` to the mapping that it loaded.
    def strip(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strip(item) for key, item in value.items() if key != "collections"}
        return [strip(item) for item in value] if isinstance(value, list) else value

    return json.dumps(strip(plain(mapping)), sort_keys=True)


class _JsonFiles:
    """Core keeps no positions for a file that parses as JSON, so mappings are found again by content."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._claims: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)

    def find(self, owner: Any, source: object) -> Place | None:
        if not isinstance(source, Mapping) or owner._loader is None:
            return None
        for path in owner._loader._FILE_CACHE.keys() - self._read:
            self._read.add(path)
            self._index(text(path))
        fingerprint = _fingerprint(source)
        places = self._places.get(fingerprint, [])
        role = getattr(owner, "_role", None)
        home = os.path.join(shown_path(text(role._role_path)), "") if role else ""
        places = sorted([place for place in places if place.file.startswith(home)] or places)
        # Equal mappings take the places in the order in which they are met.
        claims = self._claims[fingerprint, home]
        return places[claims.setdefault(owner._uuid, len(claims)) % len(places)] if places else None

    def _index(self, path: str) -> None:
        try:
            with open(path, encoding="utf-8-sig") as file:
                content = file.read()
            data = json.loads(content)
            waiting: list[tuple[Any, Any]] = [(data, yaml.compose(content.replace("\t", " "), yaml.SafeLoader))]
        except (OSError, ValueError, yaml.YAMLError):
            return
        while waiting:
            value, node = waiting.pop()
            if isinstance(value, dict):
                self._places[_fingerprint(value)].append(Place(shown_path(path), node.start_mark.line + 1))
                waiting.extend((value.get(key.value), child) for key, child in node.value)
            elif isinstance(value, list):
                waiting.extend(zip(value, node.value, strict=False))


_json_files = _JsonFiles()
