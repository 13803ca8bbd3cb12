"""What keeps one inventory's hosts apart from another's."""

from typing import NamedTuple


class Scope(NamedTuple):
    name: str
    # It does not come from a path, so the project may be checked out anywhere.
    is_named: bool = False
    # Release 0.1 followed links in the path. Its debts under that name are ours, unless the inventory is itself a link.
    former: str = ""
