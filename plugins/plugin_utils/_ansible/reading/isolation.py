"""Runs a function in a forked child, and renders templates there.

Loading a role or rendering a name fills core's caches, adds plugin paths, prints warnings and can run
lookups. In a forked child none of that reaches the run, and lookups can be switched off for certain.
"""

import os
import pickle
import signal
import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Generator, Iterable
from typing import Any, BinaryIO, NoReturn, TypeVar

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.loader import lookup_loader
from ansible.template import Templar
from ansible.utils.display import Display

from ..._model.errors import BelfryError
from ..._model.nested import is_larger_than
from ..._model.records import Naming, Place
from ..._model.templates import holds_template
from ..._templates.scanner import names_behind, variables_in
from ..compat import plain, text
from ..patches import replace
from .fast_loader import speed_up_loading
from .limits import MOST_VALUES_IN_A_FILE, LimitError, TooLarge, watchdog
from .places import position_of

T = TypeVar("T")
# Core works these out on demand, so measuring them would render them.
_NOT_WRITTEN: dict[str, Any] = {"hostvars": None, "vars": None}
_refused_lookups: list[str] = []


def isolated(work: Callable[[], T]) -> T:
    """The result of `work`, with none of its side effects."""
    (value,) = isolated_each(lambda: [work()])
    return value


def isolated_each(work: Callable[[], Iterable[T]]) -> Generator[T, None, None]:
    """Each result of `work` as soon as it is ready, so that neither process has to hold them all."""
    parent, (reading, writing) = os.getpid(), os.pipe()
    try:
        child = os.fork()
    except (OSError, RuntimeError) as refusal:
        # Some releases of Python 3.12 refuse to fork while they exit.
        os.close(reading)
        os.close(writing)
        raise BelfryError(f"cannot start a process: {refusal}") from None
    if child == 0:
        os.close(reading)
        _work_and_exit(work, writing, parent)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            while values := _receive(pipe):
                yield from values
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        os.waitpid(child, 0)


def _receive(pipe: BinaryIO) -> Any:
    """A list of one result, or an empty one at the end."""
    try:
        error, values, secrets = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise BelfryError("the process that reads the playbook ahead ended without an answer") from None
    # The answer may hold a vaulted value that only the child has decrypted, and so only it would mask.
    if secrets:
        _secret_masker().register_secret_texts(secrets)
    if error:
        raise error
    return values


def _work_and_exit(work: Callable[[], Iterable[object]], pipe: int, parent: int) -> NoReturn:
    try:
        watchdog.start(parent)
        _disable_output_and_lookups()
        speed_up_loading()
        masker = _secret_masker()
        new_secrets = masker.track_new_secrets().flush if masker else tuple
        with os.fdopen(pipe, "wb") as stream:
            problem: BelfryError | None = None
            try:
                for value in work():
                    stream.write(pickle.dumps((None, [value], new_secrets())))
                    stream.flush()
            except TooLarge as stop:
                problem = LimitError(stop.why)
            except Exception as error:
                cause, place = explain(error)
                problem = BelfryError(cause + (f" ({place})" if place else ""))
            stream.write(pickle.dumps((problem, [], new_secrets())))
    finally:
        os._exit(0)


def _secret_masker() -> Any:
    """Core's registry of secrets to mask. None before 2.22."""
    return getattr(sys.modules.get("ansible.module_utils._internal._secrets"), "_secret_masker", None)


def _disable_output_and_lookups() -> None:
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    replace(Display(), "display", lambda *_args, **_kwargs: None, "reading ahead")
    disable_lookups()


def disable_lookups() -> None:
    replace(lookup_loader, "get", _refuse_lookup, "reading ahead")
    # From 2.19 a loader's error is fatal even where an undefined value is not, as in `vars_files`.
    if engine := sys.modules.get("ansible._internal._templating._jinja_plugins"):
        replace(engine, "_invoke_lookup", _refuse_lookup, "reading ahead")


def _refuse_lookup(plugin_name: str, *_args: object, **_kwargs: object) -> NoReturn:
    _refused_lookups.append(plugin_name)
    raise AnsibleUndefinedVariable(f"it needs the `{plugin_name}` lookup, and belfry.handlers runs no lookup")


def lookups_refused() -> int:
    return len(_refused_lookups)


def causes_of(error: BaseException | None, with_context: bool = True) -> list[BaseException]:
    """The error and those that led to it. Core can chain them in a circle."""
    causes: list[BaseException] = []
    while error is not None and not any(error is each for each in causes):
        causes.append(error)
        error = error.__cause__ or (error.__context__ if with_context else None)
    return causes


def explain(error: BaseException) -> tuple[str, Place | None]:
    """The error's message on one line, and the place that it blames."""
    if not isinstance(error, (AnsibleError, BelfryError)):
        return f"{type(error).__name__}: {error}", None
    places = (position_of(getattr(cause, "obj", None)) for cause in causes_of(error, with_context=False))
    place = next(filter(None, places), None)
    # Before 2.19 the message goes on to quote the file, which a task's result shows as one escaped line.
    message = text(error).partition("The error appears to be in")[0] if place else text(error)
    return " ".join(message.split()), place


class Renderer:
    """Renders as core does for a handler's name: with the play's variables and no host. For use in the child."""

    def __init__(self, play: Any, host: Any = None) -> None:
        self.play = play
        self._host = host
        # Set when a file of variables could not be read, and so might define or change any of them.
        self.lacks_variables = False
        self._last: tuple[object, dict[str, Any], bool] | None = None

    def _scope(self, task: Any) -> tuple[dict[str, Any], bool]:
        if self._last is None or self._last[0] is not task:
            refused = lookups_refused()
            variables = self.play.get_variable_manager().get_vars(play=self.play, task=task, host=self._host)
            self._last = (task, variables, lookups_refused() == refused and not self.lacks_variables)
        return self._last[1:]

    def variables(self, task: Any = None) -> dict[str, Any]:
        try:
            return self._scope(task)[0]
        except AnsibleError:
            return {}

    def render(self, value: object, task: Any = None) -> tuple[Naming, Any]:
        """Returns whether the value was rendered, and the result. What cannot be rendered comes back as written."""
        complete = False
        refused = lookups_refused()
        try:
            variables, complete = self._scope(task)
            written = ChainMap(_NOT_WRITTEN, variables)
            used = [written.get(name) for name in names_behind(variables_in(value), written)]
            if is_larger_than([value, used], MOST_VALUES_IN_A_FILE):
                return "unknown", plain(value)
            refused = lookups_refused()
            rendered = plain(Templar(loader=self.play.get_loader(), variables=variables).template(value))
        except AnsibleUndefinedVariable:
            return "undefined" if complete and lookups_refused() == refused else "unknown", plain(value)
        except Exception:
            return "unknown", plain(value)
        certain = lookups_refused() == refused and (complete or not self._overridable(value))
        return ("rendered", rendered) if certain else ("unknown", plain(value))

    def _overridable(self, value: object) -> bool:
        """Whether a vars file that could not be read might give the value another meaning."""
        extra = self.play.get_variable_manager().extra_vars
        fixed = {"role_path", "playbook_dir", *(name for name in extra if not holds_template(extra[name]))}
        return not variables_in(value) <= fixed
