"""Shows on a terminal how far a long piece of work has come."""

import shutil
import sys
import time

from .._model.text import Line, printable
from .caller import Caller

_SECONDS_BETWEEN_LINES = 5


class Progress:
    """The command rewrites one line. An action has only core's display, so it adds a line now and then."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._rewrites = caller.is_command and sys.stderr.isatty()
        self._adds_lines = not caller.is_command and caller.terminal.has_colour
        self._last, self._width = time.monotonic(), 0

    def show(self, message: str) -> None:
        if self._rewrites:
            self._write(printable(message)[: shutil.get_terminal_size().columns - 1])
        elif self._adds_lines and time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            self._caller.terminal.show([Line(message)], stderr=True)

    def close(self) -> None:
        if self._rewrites:
            self._write("")

    def _write(self, line: str) -> None:
        sys.stderr.write(f"\r{line.ljust(self._width)}\r")
        sys.stderr.flush()
        self._width = len(line)
