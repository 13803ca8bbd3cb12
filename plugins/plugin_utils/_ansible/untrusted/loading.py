"""Lets core go on without the code that the guard refuses, and tells the guard what the caller has asked for."""

import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ansible.cli import CLI
from ansible.plugins.loader import PluginLoader, filter_loader, test_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig, _collection_finder
from ansible.utils.path import unfrackpath
from jinja2 import Environment
from jinja2.filters import FILTERS
from jinja2.sandbox import SandboxedEnvironment
from jinja2.tests import TESTS

from ..compat import C, text
from ..environment import argument, inventory_sources
from ..patches import wrap
from ..reading.isolation import disable_lookups
from .guard import guard, is_in_a_template


def load_without_the_tree() -> None:
    """Call it once the flags are parsed, and before any password, inventory or playbook is loaded."""
    guard.tree.add_projects_of(map(os.path.expanduser, argument("playbook") or ()))
    _drop_password_scripts_of_the_tree()
    passwords = [*argument("vault_ids"), *C.DEFAULT_VAULT_IDENTITY_LIST]
    named = [*map(_file_of_identity, passwords), *argument("vault_password_files"), C.DEFAULT_VAULT_PASSWORD_FILE]
    guard.allowed = {os.path.realpath(path) for path in (*named, *inventory_sources()) if path}
    if any(os.path.exists(source) and guard.distrusts(source) for source in inventory_sources()):
        # An inventory plugin renders the templates in its file.
        disable_lookups()
    wrap(_collection_finder._AnsibleCollectionPkgLoaderBase, "get_code", _without_package_code, "check")
    wrap(PluginLoader, "add_directory", _add_unless_linked_out, "check")
    config: Any = AnsibleCollectionConfig
    config.on_collection_load += _drop_import_redirections
    for loader, built_in in ((filter_loader, FILTERS), (test_loader, TESTS)):
        wrap(loader, "get", partial(_get_noting_need, built_in, set()), "check")
    _sandbox_every_template()


def _file_of_identity(identity: str) -> str:
    return text(unfrackpath(CLI.split_vault_id(identity)[1], follow=False))


def _drop_password_scripts_of_the_tree() -> None:
    """The tree's ansible.cfg may name a file that holds a password, but no program, wherever that lies."""

    def is_dropped(setting: str, file: str) -> bool:
        origin = text(C.config.get_config_value_and_origin(setting)[1])
        if origin != C.CONFIG_FILE or not guard.distrusts(origin) or not os.path.exists(file):
            return False
        if os.path.isfile(file) and not os.stat(file).st_mode & 0o111:
            return False
        guard.password_scripts.append(file)
        return True

    if is_dropped("DEFAULT_VAULT_PASSWORD_FILE", _file_of_identity(f"@{C.DEFAULT_VAULT_PASSWORD_FILE}")):
        C.DEFAULT_VAULT_PASSWORD_FILE = None
    C.DEFAULT_VAULT_IDENTITY_LIST = [
        each
        for each in C.DEFAULT_VAULT_IDENTITY_LIST
        if not is_dropped("DEFAULT_VAULT_IDENTITY_LIST", _file_of_identity(each))
    ]


def _without_package_code(get_code: Any, loader: Any, name: str) -> Any:
    """Core imports a collection's folders to find its roles and playbooks, which need no `__init__.py`."""
    return None if loader.is_package(name) and guard.distrusts(loader.get_filename(name)) else get_code(loader, name)


def _add_unless_linked_out(add: Any, loader: Any, folder: str, *args: Any, **kwargs: Any) -> None:
    """Core follows the link first, so the tree could pass off any folder of Python as its plugins."""
    is_linked_out = guard.distrusts(folder) and not guard.distrusts(os.path.realpath(folder))
    # Modules and actions are found, but never loaded.
    if not is_linked_out or loader.subdir in ("library", "action_plugins"):
        add(loader, folder, *args, **kwargs)


def _drop_import_redirections(collection_name: str, collection_path: str) -> None:
    """With these, a collection's `runtime.yml` could have any installed Python module imported."""
    # Core's own collection has an empty path, which would pass for the working directory.
    if collection_name != "ansible.builtin" and guard.distrusts(collection_path):
        sys.modules[f"ansible_collections.{collection_name}"]._collection_meta.pop("import_redirection", None)


def _get_noting_need(built_in: Any, skipped: set[str], get: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    """Core tries every file of filters to find one. A refused file was needed only if it names a missing filter."""
    before, plugin = len(guard.refused), None
    try:
        plugin = get(name, *args, **kwargs)
        return plugin
    finally:
        skipped.update(guard.refused[before:])
        del guard.refused[before:]
        if plugin is None and name not in built_in:
            word = re.compile(rf"\b{re.escape(name.rpartition('.')[2])}\b".encode())
            files = (file for file in sorted(skipped) if not guard.tree.leads_outside(file))
            guard.refused += [file for file in files if word.search(Path(file).read_bytes())]


def _sandbox_every_template() -> None:
    """Core uses Jinja's sandbox only from 2.19, and a filter may make an environment of its own."""
    for name, value in vars(SandboxedEnvironment).items():
        if not name.startswith("__"):
            setattr(Environment, name, value)
    environment: Any = Environment
    # A `#jinja2:` line can set any attribute of the environment, but not a property.
    environment.sandboxed = property(lambda _environment: True)
    environment.unsafe_undefined = _refuse_attribute
    wrap(os.path, "expandvars", _expand_outside_templates, "check")


def _refuse_attribute(_environment: object, _owner: object, attribute: str) -> NoReturn:
    guard.refuse(f"a template that uses {attribute}")


def _expand_outside_templates(expand: Any, path: Any) -> Any:
    """The `expandvars` filter would put the caller's environment, with its secrets, into the report."""
    if "$" in str(path) and is_in_a_template():
        guard.refuse("a template that uses expandvars")
    return expand(path)
