"""What `check` asks the reader for, and the parts in which the answer comes."""

from collections.abc import Sequence
from typing import NamedTuple

from ..._model.records import Outline


class Selection(NamedTuple):
    tags: Sequence[str]
    skip_tags: Sequence[str]
    limit: str
    # The option's name for error messages, which differs between the command and the playbook.
    limit_flag: str


class Subject(NamedTuple):
    """Announces a playbook or a role. The parts up to the next subject are its plays."""

    name: str
    folder: str
    number: int
    total: int


class Part(NamedTuple):
    """One play. It has no outline if an earlier subject had the same play."""

    key: object
    outline: Outline | None = None
