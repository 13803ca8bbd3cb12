"""Finds the playbooks, roles and collections in a folder, by their layout and without loading them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from glob import escape, glob
from typing import Any

import yaml

from ...._model.errors import BelfryError

MOST_FOLDERS = 200_000
MOST_BYTES = 2_000_000
_MOST_IMPORTS_DEEP = 10
YAML_ENDINGS = (".yml", ".yaml")
VAULT_HEADER = "$ANSIBLE_VAULT"
ROLE_PARTS = ("tasks", "handlers", "meta", "defaults", "vars", "files", "templates", "library")
_NOT_SOURCE = frozenset(("node_modules", "__pycache__", "site-packages", "group_vars", "host_vars"))
_PLAY_KEYS = frozenset(("tasks", "roles", "pre_tasks", "post_tasks", "handlers", "gather_facts", "become"))
_PLAY_LINE = re.compile(r"""(?:^[ \t-]*|[{,]\s*)["']?(?:hosts|(?:ansible\.\w+\.)?import_playbook)["']?\s*:""", re.M)
_IMPORT = re.compile(r"""import_playbook["']?\s*:\s*["']?(?:\{\{.*?\}\})?([\w./-]+)""")
_STARTS_A_LIST = re.compile(r"\A(?:[ \t]*(?:[#%].*|---.*)?\n)*[ \t]*-\s")
_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_text(path: str) -> str:
    """The file's text. Empty if it cannot be read; loading it later reports why."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                content = file.read(MOST_BYTES)
            encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            return content.decode(encoding, errors="replace").replace("\r\n", "\n")
    return ""


def read_yaml(path: str) -> object:
    """The file's data, with every scalar as text. None if it is not YAML."""
    with suppress(yaml.YAMLError, RecursionError):
        return yaml.load(read_text(path), _LOADER)
    return None


def _read_mapping(path: str) -> dict[str, Any]:
    return data if isinstance(data := read_yaml(path), dict) else {}


def holds_plays(data: object) -> bool:
    entries = [entry for entry in data if isinstance(entry, dict)] if isinstance(data, list) else []
    imports = any(str(key).rpartition(".")[2] == "import_playbook" for entry in entries for key in entry)
    return imports or any("hosts" in entry and not _PLAY_KEYS.isdisjoint(entry) for entry in entries)


def is_playbook(path: str) -> bool:
    """A file with invalid YAML counts if it looks like a playbook, so that `check` reports the syntax error."""
    content = read_text(path)
    if not _PLAY_LINE.search(content):
        return False
    try:
        return holds_plays(yaml.load(content, _LOADER))
    except (yaml.YAMLError, RecursionError):
        return bool(_STARTS_A_LIST.match(content))


def depths_of(playbooks: list[str], collections: dict[str, str]) -> dict[str, int]:
    """How many imports deep each playbook lies below the others."""
    depths = dict.fromkeys(playbooks, 0)
    imports = {path: [*_imports_of(path, collections)] for path in playbooks}
    level = set(playbooks)
    for depth in range(1, _MOST_IMPORTS_DEEP):
        level = {each for path in level for each in imports[path] if each in depths}
        depths |= dict.fromkeys(level, depth)
    return depths


def _imports_of(path: str, collections: dict[str, str]) -> Iterator[str]:
    for name in _IMPORT.findall(read_text(path)):
        yield os.path.normpath(os.path.join(os.path.dirname(path), name.lstrip("/")))
        if folder := collections.get(".".join(name.split(".")[:2])):
            parts = re.sub(r"\.ya?ml$", "", name).split(".")[2:]
            yield from (os.path.join(folder, "playbooks", *parts) + ending for ending in YAML_ENDINGS)


def is_role(folder: str) -> bool:
    mains = (
        f"{part}/main{ending}" for part in ("tasks", "handlers", "meta") for ending in (*YAML_ENDINGS, ".json", "")
    )
    if os.path.dirname(folder).endswith("roles"):
        return any(os.path.isdir(os.path.join(folder, part)) for part in ("tasks", "handlers", "meta", "defaults"))
    return any(os.path.isfile(os.path.join(folder, main)) for main in mains)


def upwards(path: str) -> Iterator[str]:
    """The folders that hold the path, nearest first, as far as the root of its repository."""
    while (parent := os.path.dirname(path)) != path and not os.path.exists(os.path.join(path, ".git")):
        yield (path := parent)


def role_around(path: str) -> str | None:
    """The role of which this file or folder is a part."""
    parts = (each for each in (path, *upwards(path)) if os.path.basename(each) in ROLE_PARTS)
    return next(filter(is_role, map(os.path.dirname, parts)), None)


def handler_names_beside(role: str) -> frozenset[str]:
    """The names and topics of the handlers of the other roles in the same `roles` folder."""
    folder = os.path.dirname(role)
    others = glob(os.path.join(escape(folder), "*")) if os.path.basename(folder) == "roles" else ()
    return frozenset(name for each in others if each != role for name in _handler_names_of(each))


@cache
def _handler_names_of(role: str) -> frozenset[str]:
    files = glob(os.path.join(escape(role), "handlers", "*"))
    handlers = (each for file in files for each in _as_list(read_yaml(file)) if isinstance(each, dict))
    return frozenset(str(name) for each in handlers for key in ("name", "listen") for name in _as_list(each.get(key)))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def collection_name(folder: str) -> str | None:
    tree, namespace, name = ["", "", "", *folder.split(os.sep)][-3:]
    if tree != "ansible_collections":
        if not os.path.isfile(galaxy := os.path.join(folder, "galaxy.yml")):
            return None
        namespace, name = (str(_read_mapping(galaxy).get(key, "")) for key in ("namespace", "name"))
    return f"{namespace}.{name}" if namespace.isidentifier() and name.isidentifier() else None


def _is_installed(folder: str) -> bool:
    """A dependency that ansible-galaxy has put into the repository."""
    if os.path.exists(os.path.join(folder, "meta", ".galaxy_install_info")):
        return True
    inside = folder.split(os.sep)[-4:-2] == ["collections", "ansible_collections"]
    return inside and os.path.exists(os.path.join(folder, "MANIFEST.json"))


@dataclass
class Contents:
    playbooks: list[str] = field(default_factory=list)
    # Encrypted files that lie where a playbook could.
    sealed: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    installed_roles: list[str] = field(default_factory=list)
    collections: dict[str, str] = field(default_factory=dict)
    unreadable: list[OSError] = field(default_factory=list)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for role in self.roles + self.installed_roles:
            for name in _names_of(role):
                by_name[name].append(role)
        return by_name

    def role_named(self, name: str, wanted_in: str) -> str | None:
        """The path of the role with this name that is nearest to `wanted_in`. None if there is none, or a tie."""
        roles = self._by_name.get(name, [])
        # A copied role often keeps the Galaxy name of its original, so a folder's name comes first.
        roles = [role for role in roles if name in _folder_names(role)] or roles
        nearness = {role: len(os.path.commonpath([role, wanted_in])) for role in roles}
        nearest = [role for role, near in nearness.items() if near == max(nearness.values())]
        return nearest[0] if len(nearest) == 1 else None

    @property
    def role_names(self) -> list[str]:
        return sorted(self._by_name)


def _folder_names(role: str) -> set[str]:
    if "/roles/" in role and not os.path.exists(os.path.join(role, ".git")):
        return {role.rpartition("/roles/")[2]}
    return {os.path.basename(role), re.sub("^ansible-(role-)?", "", os.path.basename(role))}


def _names_of(role: str) -> set[str]:
    """The names that a playbook may use for the role: its path below `roles`, its Galaxy name and its clone's name."""
    names = _folder_names(role)
    info = _read_mapping(os.path.join(role, "meta", "main.yml")).get("galaxy_info")
    if isinstance(info, dict):
        owner = info.get("namespace") or info.get("author")
        if own := info.get("role_name"):
            names |= {str(own), f"ansible-role-{own}", f"ansible-{own}"}
        names |= {f"{owner}.{name}" for name in names if owner}
    return names


def contents_of(top: str, with_playbooks: bool = True) -> Contents:
    """Finds the playbooks, roles and collections below a folder. It follows no link to a folder."""
    found = Contents()
    for count, (folder, folders, files) in enumerate(os.walk(top, onerror=found.unreadable.append)):
        if count == MOST_FOLDERS:
            raise BelfryError(f"{top} holds more than {MOST_FOLDERS:,} folders; name the ones to check")
        if name := collection_name(folder):
            found.collections.setdefault(name, folder)
        if folder != top and ("pyvenv.cfg" in files or _is_installed(folder)):
            found.installed_roles += [folder] if is_role(folder) else []
            folders.clear()
            continue
        skipped = _NOT_SOURCE
        if not {"tasks", "handlers", "meta", "defaults"}.isdisjoint(folders) and is_role(folder):
            found.roles.append(folder)
            skipped |= {*ROLE_PARTS}
        folders[:] = sorted(each for each in folders if each not in skipped and not each.startswith("."))
        names = (each for each in sorted(files) if each.endswith(YAML_ENDINGS) and not each.startswith("."))
        paths = [os.path.join(folder, each) for each in names] if with_playbooks else []
        playbooks = list(filter(is_playbook, paths))
        found.playbooks += playbooks
        if playbooks or folder == top or os.path.basename(folder) == "playbooks":
            found.sealed += [path for path in paths if not os.access(path, os.R_OK) or is_encrypted(path)]
    return found


def is_encrypted(path: str) -> bool:
    return read_text(path).startswith(VAULT_HEADER)
