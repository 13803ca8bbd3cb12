"""Which hosts a `delegate_to` may mean, where it cannot be filled in. To guess too many only keeps a debt."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from .._model.inputs import Path
from .._model.templates import is_template, strings_in
from .._templates.scanner import WILDCARDS, literals_in, paths_behind, reads_in


def possible_delegates(sources: list[str], variables: Mapping[str, Any]) -> set[str]:
    """`sources` are the `delegate_to` and the texts of its loop. If they point to no host, it may be any."""
    groups = variables.get("groups", {})
    everyone = tuple(map(str, groups.get("all", ())))
    reads = reads_in(sources)
    paths = paths_behind(reads.paths, variables)
    if reads.lookups or ("groups",) in paths or any(path[0] in WILDCARDS for path in paths):
        return set(everyone)
    values = [_value_at(path, variables) for path in paths if path[0] != "groups"]
    texts = {part for text in _texts_in([*sources, *values]) for part in _without_jinja(text) if part}
    texts |= {path[1] for path in paths if path[0] == "groups" and len(path) > 1}
    members = {str(host) for group in texts for host in groups.get(group, ())}
    return members.union(*map(_hosts_like(everyone), texts)) or set(everyone)


def _value_at(path: Path, variables: Mapping[str, Any]) -> object:
    """As far down the path as its keys are written out."""
    value = variables.get(path[0])
    for key in path[1:]:
        if not (isinstance(value, Mapping) and key in value):
            break
        value = value[key]
    return value


def _texts_in(values: list[Any]) -> Iterator[str]:
    """A loop over a mapping may take its hosts from the keys."""
    keys = [list(value) for value in values if isinstance(value, Mapping)]
    return map(str, strings_in([values, keys]))


def _without_jinja(text: str) -> set[str]:
    return literals_in(text) if is_template(text) else {text}


@lru_cache(maxsize=1)
def _hosts_like(everyone: tuple[str, ...]) -> Callable[[str], set[str]]:
    """A template may build a name from a text, or cut one out of it. So either may be a part of the other."""
    folded = {host: host.lower() for host in everyone}

    @cache
    def like(text: str) -> set[str]:
        text = text.lower()
        return {host for host, name in folded.items() if text in name or name in text}

    return like
