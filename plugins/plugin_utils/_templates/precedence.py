"""The order in which variables override each other, for the sources that can be read before a run."""

from collections import ChainMap
from collections.abc import Iterable
from typing import Any


def by_precedence(
    *,
    extra: Iterable[Any] = (),
    loop: Iterable[Any] = (),
    role_parameters: Iterable[Any] = (),
    tasks: Iterable[Any] = (),
    role_vars: Iterable[Any] = (),
    play: Iterable[Any] = (),
    role_defaults: Iterable[Any] = (),
) -> ChainMap[str, Any]:
    """Each argument holds the mappings of one source, the nearest to the task first. An earlier source wins.

    `tasks` is the `vars` of the task and of the blocks and includes around it.
    """
    return ChainMap(*extra, *loop, *role_parameters, *tasks, *role_vars, *play, *role_defaults)
