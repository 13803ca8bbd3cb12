"""Tells whether a target is a real handler of another playbook, and so is no misspelling."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from ..._ledger.cache import LedgerCache

_MOST_FOLDERS = 5000


def is_handler_elsewhere(target: str, folders: Iterable[str], ledger: LedgerCache | None) -> bool:
    is_in_project = any(_is_in_project(target, folder) for folder in folders)
    return is_in_project or (ledger is not None and _is_in_ledger(target, ledger))


def _is_in_ledger(target: str, ledger: LedgerCache) -> bool:
    owed = (debt.terms for debt in ledger.store.debts(ledger.scope.name) if not debt.terms.unresolved)
    return any(target in (each.handler.name, each.handler.label, each.notification) for each in owed) or any(
        target in (each.handler, f"{each.role} : {each.handler}", *each.listen)
        for each in ledger.store.history(ledger.scope.name)
    )


def _is_in_project(target: str, folder: str) -> bool:
    role, _, name = target.rpartition(" : ")
    for path in _yaml_files(folder):
        with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
            if name in (content := path.read_text(encoding="utf-8")) and role.rpartition(".")[2] in ("", *path.parts):
                # This loader builds only text, lists and mappings, whatever the tags.
                items = _mappings(yaml.load(content, yaml.BaseLoader))
                if "handlers" not in path.relative_to(folder).parts[-3:]:
                    items = [handler for play in items for handler in _mappings(play.get("handlers"))]
                items += [handler for block in items for handler in _mappings(block.get("block"))]
                topics = (each.get("listen") for each in items)
                if any(each.get("name") == name for each in items) or any(
                    name in (each if isinstance(each, list) else [each]) for each in topics
                ):
                    return True
    return False


def _mappings(value: object) -> list[dict[str, object]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _yaml_files(folder: str) -> Iterator[Path]:
    for _count, (root, folders, files) in zip(range(_MOST_FOLDERS), os.walk(folder), strict=False):
        folders[:] = [each for each in folders if not each.startswith(".")]
        paths = (Path(root, each) for each in files if each.endswith((".yml", ".yaml")))
        yield from filter(Path.is_file, paths)
