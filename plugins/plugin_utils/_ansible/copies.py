"""Our own copy of the collection, and the one that Ansible would load."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from .environment import collection_paths
from .terminal import Terminal


class Copy(NamedTuple):
    folder: Path

    @property
    def version(self) -> str:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads((self.folder / "MANIFEST.json").read_bytes())["collection_info"]["version"])
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
            return str(yaml.safe_load((self.folder / "galaxy.yml").read_bytes())["version"])
        return "of an unknown version"


OWN_COPY = Copy(Path(__file__).parents[3])


def copy_for(playbooks: Iterable[str]) -> Copy | None:
    """The copy that Ansible would load for these playbooks. A `collections` folder beside one comes first."""
    beside = [os.path.join(os.path.dirname(os.path.abspath(name)), "collections") for name in playbooks]
    folders = (Path(path, "ansible_collections", "belfry", "handlers") for path in (*beside, *collection_paths()))
    return next((Copy(folder) for folder in folders if os.path.isdir(folder)), None)


def warn_of_another_version(copy: Copy | None) -> None:
    if copy and copy.version != OWN_COPY.version:
        loads = f"Ansible would load belfry.handlers {copy.version} from {copy.folder}"
        remedy = "Upgrade or remove that copy, or match it."
        Terminal().warn(f"this command is version {OWN_COPY.version}, but {loads}. {remedy}")
