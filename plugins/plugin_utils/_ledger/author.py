"""Whose run left a debt, and how it was started."""

from typing import Any, NamedTuple


class Author(NamedTuple):
    user: str
    commit: str | None = None
    awx_job: str | None = None
    # A file that git tracks had uncommitted changes. None where git cannot tell.
    uncommitted: bool | None = None
    # Empty where the run had no such flag.
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()
    limit: str = ""
    # Only whether it had any -e, since the values may be secret.
    has_extra_vars: bool = False
    # ansible-pull started it.
    is_pull: bool = False

    @classmethod
    def parse(cls, stored: list[Any]) -> "Author":
        """A later release may add fields."""
        values: list[Any] = [tuple(each) if isinstance(each, list) else each for each in stored]
        return cls(*values[: len(cls._fields)])
