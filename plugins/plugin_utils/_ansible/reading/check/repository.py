"""Lets core find the roles and collections of a repository that nobody has installed. For the child of `check`."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ansible.plugins.loader import add_all_plugin_dirs
from ansible.utils.collection_loader import AnsibleCollectionConfig

from ...._model.errors import BelfryError
from ...untrusted.guard import guard
from ..places import LINKS
from .discovery import Contents, collection_name, contents_of, is_role, upwards

_SIGNS_OF_A_ROOT = (".git", "ansible.cfg", "galaxy.yml")


class Repository:
    def __init__(self, paths: Sequence[str], found: Sequence[Contents], scratch: str) -> None:
        """`paths` are what the user named, and `found` is what the folders among them hold."""
        self._paths = paths
        self._scratch = scratch
        self._beside: str | None = None
        self.collections = {name: folder for each in found for name, folder in each.collections.items()}
        for folder in {folder for path in paths for folder in (path, *upwards(path))}:
            if name := collection_name(folder):
                self.collections[name] = folder
                self._add_neighbours(folder)
        for name, folder in self.collections.items():
            # Do not replace our own collection, which is running, or core's built-in ones.
            if name not in ("belfry.handlers", "ansible.builtin", "ansible.legacy"):
                link = os.path.join(scratch, "collections", "ansible_collections", *name.split("."))
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(folder, link)
                LINKS[link] = folder
                if guard.distrusts(folder):
                    guard.tree.add(link)
        self._named = {folder: name for name, folder in self.collections.items() if folder in LINKS.values()}

    def _add_neighbours(self, collection: str) -> None:
        tree = os.path.dirname(os.path.dirname(collection))
        if os.path.basename(tree) == "ansible_collections":
            for namespace in filter(os.DirEntry.is_dir, os.scandir(tree)):
                for each in os.scandir(namespace):
                    if name := collection_name(each.path):
                        self.collections.setdefault(name, each.path)

    def enter(self, folder: str) -> None:
        """Set core up as `ansible-playbook` does for a playbook in this folder."""
        add_all_plugin_dirs(folder)
        beside = folder if os.path.isdir(os.path.join(folder, "collections", "ansible_collections")) else ""
        if beside != self._beside:
            self._beside = beside
            # Unload the collections, or Python would go on using the copies that it found first.
            for module in list(sys.modules):
                package = module.split(".")[:3]
                is_kept = package[1:] in ([], ["ansible"], ["ansible", "builtin"], ["belfry"], ["belfry", "handlers"])
                if package[0] == "ansible_collections" and not is_kept:
                    del sys.modules[module]
            config: Any = AnsibleCollectionConfig
            config.playbook_paths = [each for each in (beside, self._scratch) if each]

    @cached_property
    def contents(self) -> Contents:
        """The roles of the whole repository. This may search beyond the named paths, so it waits for a missing role."""
        whole = Contents()
        for root in sorted(set(map(_root_of, self._paths))):
            with suppress(BelfryError):
                each = contents_of(root, with_playbooks=False)
                whole.roles += each.roles + each.installed_roles
        whole.roles = list(dict.fromkeys(whole.roles))
        return whole

    def collection_of(self, role: str) -> tuple[str, str] | None:
        """The name of the collection whose role this is, and the role's path as core knows it there."""
        folder, name = os.path.split(role)
        collection = self._named.get(os.path.dirname(folder))
        if collection and os.path.basename(folder) == "roles" and name.isidentifier():
            tree = os.path.join(self._scratch, "collections", "ansible_collections")
            return collection, os.path.join(tree, *collection.split("."), "roles", name)
        return None


def _root_of(path: str) -> str:
    """The outermost folder that is plainly part of the same project."""
    folders = [path, *upwards(path)] if os.path.isdir(path) else list(upwards(path))
    cwd, home = os.getcwd(), os.path.expanduser("~")

    def belongs(folder: str) -> bool:
        has_sign = any(os.path.exists(os.path.join(folder, sign)) for sign in _SIGNS_OF_A_ROOT)
        is_root = has_sign or folder == cwd or os.path.basename(folder) == "roles" or is_role(folder)
        return is_root and folder not in (home, os.sep)

    return next(filter(belongs, reversed(folders)), folders[0])
