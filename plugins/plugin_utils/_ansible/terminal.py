"""Writes to the terminal through core's display."""

from ansible.utils import color
from ansible.utils.display import Display

from .._model.text import Line, printable
from .compat import C, text

_COLOURS = {"ok": "OK", "changed": "CHANGED", "error": "ERROR", "warning": "WARN", "skip": "SKIP", "note": "VERBOSE"}
# Any other stdout callback may be writing for a program to read.
_FOR_PEOPLE = frozenset(
    (
        *("default", "minimal", "oneline", "debug", "yaml", "unixy", "dense", "diy", "selective", "skippy"),
        *("counter_enabled", "default_without_diff", "timestamp", "tasks_only", "awx_display", "actionable"),
    )
)


class Terminal:
    def __init__(self, aside: bool | None = None) -> None:
        """`aside` sends all to standard error. By default it does if the stdout callback may write for a program."""
        self._display = Display()
        for_people = text(C.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] in _FOR_PEOPLE
        self._aside = not for_people if aside is None else aside

    @property
    def verbose(self) -> bool:
        return bool(self._display.verbosity)

    @property
    def has_colour(self) -> bool:
        return bool(color.ANSIBLE_COLOR)

    def banner(self, title: str) -> Line:
        return Line(f"\n{title} " + "*" * max(3, (self._display.columns or 79) - len(title)), trusted=True)

    def show(self, lines: list[Line], stderr: bool = False) -> None:
        for line in lines:
            colour = getattr(C, f"COLOR_{_COLOURS[line.style]}") if line.style else None
            content = line.text if line.trusted else printable(line.text)
            self._display.display(content, color=colour, stderr=stderr or self._aside)

    def debug(self, message: str) -> None:
        if self._display.verbosity >= 3:
            self.show([Line(line) for line in message.splitlines()], stderr=True)

    def warn(self, message: str) -> None:
        self.show([Line(f"[WARNING]: belfry.handlers: {message}", "warning")], stderr=True)

    def error(self, message: str) -> None:
        self.show([Line(f"[ERROR]: belfry.handlers: {message}", "error")], stderr=True)
