"""Has core read some files from memory, so that a fix is checked before it is written. For the child of `check`."""

import os
from collections.abc import Mapping
from typing import Any

from ansible.parsing.dataloader import DataLoader

from ...compat import Origin
from ...patches import wrap


def read_from_drafts(drafts: Mapping[str, str]) -> None:
    """`drafts` has each file's text, by its real path."""

    def contents(read: Any, loader: Any, file_name: str) -> Any:
        data, is_plain = read(loader, file_name)
        if (draft := drafts.get(os.path.realpath(loader.path_dwim(file_name)))) is None:
            return data, is_plain
        # From 2.19 the bytes carry the file's name, from which every position is derived.
        origin = Origin.get_tag(data) if Origin else None
        return origin.tag(draft.encode()) if origin else draft.encode(), is_plain

    if drafts:
        wrap(DataLoader, "_get_file_contents", contents, "check")
