"""Core's configuration, command line and terminal."""

from __future__ import annotations

import gc
import os
from functools import lru_cache
from typing import Any

import yaml
from ansible import context
from ansible.playbook import Playbook
from ansible.utils import color
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from ...doc_fragments.options import ModuleDocFragment
from .._options import Options, read_options
from .._render.text import Line, printable
from .compat import C, text

_CONFIG_NAME = "belfry.handlers.options"
_OUR_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "..", "playbooks"))
_COLOURS = {"ok": "OK", "changed": "CHANGED", "error": "ERROR", "warning": "WARN", "skip": "SKIP", "note": "VERBOSE"}
# Any other stdout callback may be writing for a program to read.
_FOR_PEOPLE = frozenset(
    (
        *("default", "minimal", "oneline", "debug", "yaml", "unixy", "dense", "diy", "selective", "skippy"),
        *("counter_enabled", "default_without_diff", "timestamp", "tasks_only", "awx_display", "actionable"),
    )
)


@lru_cache(maxsize=1)
def configured_options() -> Options:
    """The options from ansible.cfg and the environment, read by core from our documentation."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    definitions = {}
    for fragment in (ModuleDocFragment.DOCUMENTATION, ModuleDocFragment.TRACE, ModuleDocFragment.LEDGER):
        for name, definition in yaml.load(fragment, loader)["options"].items():
            # We check the values ourselves: core would drop the whole plugin over one bad value.
            definitions[name] = {"type": "string", "env": definition["env"], "ini": definition["ini"]}
    C.config.initialize_plugin_configuration_definitions("callback", _CONFIG_NAME, definitions)
    given = {}
    for name in definitions:
        value, origin = C.config.get_config_value_and_origin(name, plugin_type="callback", plugin_name=_CONFIG_NAME)
        if value not in (None, ""):
            given[name] = (text(value), text(origin).removeprefix("env: "))
    return read_options(given, os.path.join(os.path.expanduser(C.ANSIBLE_HOME), "belfry"))


def argument(name: str) -> Any:
    return context.CLIARGS.get(name)


def inventory_sources() -> list[str]:
    """The inventory as given, with each path made absolute."""
    sources = argument("inventory") or ()
    sources = [sources] if isinstance(sources, str) else sources
    return [os.path.realpath(source) if os.path.exists(source) else text(source) for source in sources]


def scope(options: Options) -> str:
    """What keeps one inventory's hosts apart from another's."""
    paths = sorted({source for source in inventory_sources() if os.path.exists(source)})
    return options.scope or ", ".join(paths) or os.getcwd()


def defaults_to_our_strategy() -> bool:
    return text(C.DEFAULT_STRATEGY).startswith("belfry.handlers.")


def has_hosts(play: Any) -> bool:
    return bool(play.get_variable_manager()._inventory.get_hosts(play.hosts))


def original_of(play: Any, playbook: Any) -> Any:
    """The play as it was loaded. Core runs a copy, which already holds its roles' handlers."""
    return next(each for each in playbook.get_plays() if each._uuid == play._uuid)


def collection_paths() -> list[str]:
    return [text(path) for path in AnsibleCollectionConfig.collection_paths]


def playbook_path(playbook: Any) -> str:
    return text(playbook._file_name)


def playbook_folder(playbook: Any) -> str:
    return text(playbook._basedir)


def is_worth_following(playbook: Any) -> bool:
    """False for our own tools, and for an ad hoc command, which has no handlers."""
    path = playbook_path(playbook)
    return path != "__adhoc_playbook__" and os.path.dirname(os.path.realpath(path)) != _OUR_PLAYBOOKS


def play_uid(play: Any) -> str:
    return text(play._uuid)


def playbook_of(play: Any) -> Any:
    """Core does not give a strategy the playbook, and loading it again would run its lookups again."""
    loaded = [each for each in gc.get_objects() if type(each) is Playbook]
    holders = [each for each in loaded if any(entry._uuid == play._uuid for entry in each.get_plays())]
    if holders:
        # An imported playbook holds the play too, but no more plays than the one that imports it.
        return max(holders, key=lambda each: len(each.get_plays()))
    playbook: Any = Playbook(play.get_loader())
    playbook._entries.append(play)
    playbook._file_name, playbook._basedir = "", play.get_loader().get_basedir()
    return playbook


class Terminal:
    def __init__(self) -> None:
        self._display = Display()
        self._aside = text(C.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] not in _FOR_PEOPLE

    @property
    def verbose(self) -> bool:
        return bool(self._display.verbosity)

    @property
    def has_colour(self) -> bool:
        return bool(color.ANSIBLE_COLOR)

    def banner(self, title: str) -> Line:
        return Line(f"\n{title} " + "*" * max(3, (self._display.columns or 79) - len(title)), trusted=True)

    def show(self, lines: list[Line], stderr: bool = False) -> None:
        for line in lines:
            colour = getattr(C, f"COLOR_{_COLOURS[line.style]}") if line.style else None
            content = line.text if line.trusted else printable(line.text)
            self._display.display(content, color=colour, stderr=stderr or self._aside)

    def debug(self, message: str) -> None:
        if self._display.verbosity >= 3:
            self.show([Line(line) for line in message.splitlines()], stderr=True)

    def warn(self, message: str) -> None:
        self.show([Line(f"[WARNING]: belfry.handlers: {message}", "warning")], stderr=True)

    def error(self, message: str) -> None:
        self.show([Line(f"[ERROR]: belfry.handlers: {message}", "error")], stderr=True)
