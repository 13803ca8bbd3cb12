"""Loads a playbook as `ansible-playbook` would, and outlines it. For use in the isolated child."""

import os
from typing import Any, NamedTuple

from ansible.playbook import Playbook
from ansible.plugins.loader import add_all_plugin_dirs
from ansible.utils.collection_loader._collection_config import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import (
    _get_collection_name_from_path,
    _get_collection_playbook_path,
)

from ..._model.errors import BelfryError
from ..._model.records import Outline
from ..compat import text
from ..environment import argument
from .outline import outline_plays
from .places import place_of

_OUR_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "../../../../playbooks"))


class PlaybookFile(NamedTuple):
    path: str
    folder: str

    @property
    def is_worth_following(self) -> bool:
        """False for our own tools, and for an ad hoc command, which has no handlers."""
        return self.path != "__adhoc_playbook__" and os.path.dirname(os.path.realpath(self.path)) != _OUR_PLAYBOOKS


def only_imports_our_tools(plays: list[Any]) -> bool:
    """AWX reaches a tool through such a playbook. Following it would open the ledger for writing."""
    return {play._included_path and os.path.realpath(play._included_path) for play in plays} == {_OUR_PLAYBOOKS}


def outline_command_line(play: Any) -> tuple[PlaybookFile, list[Outline]]:
    """The playbook on the command line that holds this play, and its plays."""
    manager = play.get_variable_manager()
    manager._inventory.remove_restriction()
    for name in () if argument("module_name") else argument("args") or ():
        playbook, plays = _load(manager, name)
        if place_of(play) in map(place_of, plays):
            return playbook, outline_plays(plays, playbook.folder, argument("start_at_task"))
    return PlaybookFile("", text(play.get_loader().get_basedir())), []


def _load(variable_manager: Any, name: str) -> tuple[PlaybookFile, list[Any]]:
    resource = None if os.path.exists(name) else _get_collection_playbook_path(name)
    path = os.path.abspath(text(resource[1]) if resource else name)
    if not os.path.isfile(path):
        raise BelfryError(f"{path} is {'not a file' if os.path.exists(path) else 'missing'}")
    folder = os.path.dirname(path)
    config: Any = AnsibleCollectionConfig
    config.default_collection = resource[2] if resource else _get_collection_name_from_path(path)
    if not config.default_collection:
        add_all_plugin_dirs(folder)
        config.playbook_paths = [folder]
    playbook = Playbook.load(path, variable_manager=variable_manager, loader=variable_manager._loader)
    return PlaybookFile(path, folder), playbook.get_plays()
