"""Reads the flags of `ansible-playbook`, and runs it."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ansible.cli.playbook import PlaybookCLI
from ansible.errors import AnsibleError
from ansible.plugins.loader import init_plugin_loader

from .._model.errors import BelfryError
from . import receipt
from .compat import C, plain, text


class Launch(NamedTuple):
    playbooks: list[str]
    # These three come from ansible.cfg or the environment, not from flags.
    callbacks: list[str]
    tags: list[str]
    skip_tags: list[str]
    # As with --list-hosts: it runs nothing, and loads no callback.
    only_lists: bool


def _refuse(message: str, verb: str = "deliver") -> NoReturn:
    raise BelfryError(f"{message}; see `belfry {verb} --help`")


def read_launch(words: Sequence[str]) -> Launch:
    """Parses the arguments for `ansible-playbook`. The caller must have taken the tag flags out."""
    cli: Any = PlaybookCLI(["ansible-playbook"])
    cli.init_parser()
    cli.parser.error = _refuse
    cli.parser.set_defaults(tags=[], skip_tags=[])
    flags = cli.parser.parse_args(words)
    if flags.tags or flags.skip_tags:
        _refuse("write -t, --tags and --skip-tags in full, and apart from other flags")
    init_plugin_loader()
    settings = (plain(each or []) for each in (flags.args, C.CALLBACKS_ENABLED, C.TAGS_RUN, C.TAGS_SKIP))
    playbooks, callbacks, tags, skip_tags = settings
    only_lists = any((flags.listhosts, flags.listtasks, flags.listtags, flags.syntax))
    return Launch(playbooks, callbacks, tags, skip_tags, only_lists)


def run_playbook(words: Sequence[str], settings: Mapping[str, str]) -> tuple[int, bool]:
    """Core's exit code, and whether it got as far as loading the ledger callback."""
    script = Path(sys.executable).with_name("ansible-playbook")
    # `pip install --user` puts the scripts elsewhere.
    program = [str(script)] if script.is_file() else [sys.executable, "-m", "ansible", "playbook"]
    with tempfile.TemporaryDirectory(prefix="belfry-") as folder:
        path = os.path.join(folder, "receipt")
        environment = {**os.environ, **settings, receipt.VARIABLE: path}
        # An inherited descriptor may be a password file, as in `--vault-password-file <(...)`.
        child = subprocess.Popen([*program, *words], env=environment, close_fds=False)
        # The terminal gives Ctrl-C to the child too, and a second one would cut its recap short.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _frame: child.send_signal(received))
        # Nothing can pass a SIGKILL on. This shell sees its input close when we die, and then stops the run.
        with subprocess.Popen(["/bin/sh", "-c", f"read line || kill {child.pid}"], stdin=subprocess.PIPE) as watcher:
            code = child.wait()
            watcher.kill()
        return code, os.path.exists(path)


def run_playbook_here(verb: str, words: Sequence[str]) -> None:
    """Does in this process what `ansible-playbook` would. What core prints goes to standard error."""

    class Runner(PlaybookCLI):
        def init_parser(self, *args: Any, **keywords: Any) -> None:
            super().init_parser(*args, **keywords)  # type: ignore[no-untyped-call]
            parser: Any = self.parser
            parser.error = partial(_refuse, verb=verb)

    try:
        with redirect_stdout(sys.stderr):
            Runner(["ansible-playbook", *words]).run()  # type: ignore[no-untyped-call]
    except AnsibleError as error:
        raise BelfryError(" ".join(text(error).split())) from None
