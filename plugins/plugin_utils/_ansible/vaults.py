"""Tells whether a value came out of a vault, inline or from an encrypted file, and what its ciphertext is."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from ansible.errors import AnsibleError

from .._model.nested import written_out
from .compat import Origin, VaultedValue, plain, text

_HEADER = "$ANSIBLE_VAULT;"


class _File(NamedTuple):
    digest: str
    # Where each scalar first comes in the file, by its `repr`. None if the file is not YAML, as in an ini inventory.
    positions: dict[str, int] | None


def _scalars(value: object) -> Iterator[object]:
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _scalars(item)
    else:
        yield value


def _source_of(value: object) -> tuple[str | None, int | None]:
    """The file and line that core has noted. Before 2.19 it notes them only for a string in YAML."""
    if Origin:
        origin = Origin.get_tag(value)
        return (origin.path, origin.line_num) if origin else (None, None)
    path, line, _column = getattr(value, "ansible_pos", (None, None, None))
    return path, line


class Vaults:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._file = cache(self._read)
        self._loaded: tuple[int, list[_File]] = (0, [])

    def is_vaulted(self, value: object) -> bool:
        """Whether any part of this value came from a vault. It must be core's own object, not a plain copy."""
        return any(self.ciphertext_of(each) is not None for each in _scalars(written_out(value)))

    def ciphertext_of(self, value: object) -> str | None:
        """A text that identifies a vaulted value without revealing it: "" if there is none, None if not vaulted."""
        inline = getattr(value, "_ciphertext", None) or (VaultedValue and VaultedValue.get_tag(value))
        if inline:
            inline = getattr(inline, "ciphertext", inline)
            return inline.decode() if isinstance(inline, bytes) else text(inline)
        if value is None or isinstance(value, bool) or value == "":
            return None
        # `plain` has left an inline value encrypted.
        if isinstance(value, str) and value.removeprefix("b'").startswith(_HEADER):
            return text(value)
        path, line = _source_of(value)
        if path is None:
            return next(filter(None, (self._within(each, value) for each in self._loaded_files())), None)
        if file := self._file(path):
            return f"{file.digest} line {line}" if file.positions is None else self._within(file, value)
        return None

    def _within(self, file: _File, value: object) -> str:
        position = (file.positions or {}).get(repr(plain(value)))
        return "" if position is None else f"{file.digest} {position}"

    def _loaded_files(self) -> list[_File]:
        paths = self._loader._FILE_CACHE
        if len(paths) != self._loaded[0]:
            self._loaded = len(paths), [file for path in sorted(paths) if (file := self._file(path))]
        return self._loaded[1]

    def _read(self, path: str) -> _File | None:
        try:
            with open(path, "rb") as stream:
                if stream.read(len(_HEADER)) != _HEADER.encode():
                    return None
                digest = hashlib.sha256(stream.read()).hexdigest()
        except OSError:
            return None
        with suppress(AnsibleError):
            # What we load must stay out of core's cache, where its templates would no longer be trusted.
            data = self._loader._FILE_CACHE.get(path) or self._loader.load_from_file(path, cache="none")
            if not isinstance(data, str):
                return _File(digest, {repr(each): at for at, each in reversed([*enumerate(_scalars(plain(data)))])})
        return _File(digest, None)


@cache
def vaults_of(loader: Any) -> Vaults:
    return Vaults(loader)
