"""Where a handler acts: at which addresses, for which project and, from the controller, in which environment."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache, cached_property

from .._ledger.fingerprint import ADDRESS_VARIABLES, CONTROLLER, HOST, INVENTORY, SECRET, SECRETS, UNKNOWN, Fingerprint
from .._model.inputs import Reads, merged
from .._model.records import Handler
from .._model.templates import is_template, strings_in
from .._templates.evaluator import substitute
from .._templates.scanner import WILDCARDS, paths_behind, reads_in
from .._templates.secrets import is_secret
from .survey import Reader, Survey, Variables

# These reach a machine by its address alone. Any other connection may pick one from the controller's environment.
_REMOTE = frozenset(("ssh", "paramiko", "libssh", "winrm", "psrp", "network_cli", "netconf", "httpapi"))
_SAME_CONNECTION = {"smart": "ssh", "paramiko_ssh": "paramiko"}
_LOCALHOST = ("localhost", "127.0.0.1", "::1")
_MOST_DELEGATES = 5
_TOUCHES_NOTHING = frozenset(("print", "variable", "guard", "flow"))
_CONTROLS_A_SERVICE = frozenset(("restart", "reload", "start", "stop", "daemon-reload"))

# What differs between two runs that are meant to be the same. A name that is missing here only keeps a debt.
_INCIDENTAL = re.compile(
    # Ansible, Python and this collection.
    r"PATH|_?ANSIBLE_.*|BELFRY_.*|_?PYTHON.*|_?(OLD_)?VIRTUAL_.*|__PYVENV_LAUNCHER__|PYTEST_.*|UV|UV_RUN_.*|_?CONDA_.*"
    r"|PYENV_.*|COVERAGE_.*|COV_CORE_.*|MAKEFLAGS|MAKELEVEL|MFLAGS|MAKE_TERM.*"
    # A shell and its terminal.
    r"|_|PWD|OLDPWD|SHLVL|SHELL|PS[0-4]|PROMPT_COMMAND|HIST(FILE.*|SIZE|CONTROL|IGNORE|TIMEFORMAT)|BASH_FUNC_.*"
    r"|COLUMNS|LINES|TERM|TERM_.*|TERMCAP|TERMINFO.*|COLOR(TERM|FGBG)"
    r"|(NO|FORCE)_COLOR|CLICOLOR.*|LS_?COLORS|LESS.*|PAGER|EDITOR|VISUAL|MANPATH|INFOPATH|TMUX.*|STY"
    r"|(ITERM|KITTY|ALACRITTY|WEZTERM|GHOSTTY|KONSOLE|GNOME|KDE|GTK|QT|VTE|VSCODE|ZELLIJ|WT|XPC|DIRENV|STARSHIP|ATUIN)_.*"
    r"|WINDOW(ID)?|ZELLIJ|SHELL_SESSION_ID|GIT_ASKPASS|GPG_(TTY|AGENT_INFO)|__CF.*|WSL_INTEROP"
    # A login, a cron line or a systemd unit.
    r"|USER|LOGNAME|MAIL|MAILTO|MAILFROM|HOSTNAME|LANG|LANGUAGE|LC_.*|TMPDIR|TMP|TEMP|MOTD_SHOWN|SUDO_.*|DISPLAY"
    r"|SSH_(AUTH_.*|AGENT_.*|ASKPASS.*|CLIENT|CONNECTION|TTY|USER_AUTH|ORIGINAL_COMMAND)"
    r"|WAYLAND_DISPLAY|XAUTHORITY|DBUS_.*|XDG_(SESSION_.*|SEAT.*|VTNR|RUNTIME_DIR|.*_DIRS|CURRENT_DESKTOP|ACTIVATION_TOKEN)"
    r"|DESKTOP_.*|SESSION_MANAGER|SECURITYSESSIONID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MANAGERPID"
    r"|MEMORY_PRESSURE_.*|TRIGGER_(UNIT|TIMER_.*)"
    # A job of AWX or ansible-runner.
    r"|AWX_.*|JOB_ID|INVENTORY_ID|PROJECT_REVISION|MAX_EVENT_RES|RUNNER_.*|LAUNCHED_BY_RUNNER|RECEPTOR_.*"
    # A job of GitLab, GitHub or Jenkins. What names a deployment's target, such as CI_ENVIRONMENT_NAME, is compared.
    r"|CI|CI_(JOB|PIPELINE|COMMIT|BUILD|BUILDS|RUNNER|CONCURRENT|NODE|MERGE_REQUEST|DEPENDENCY_PROXY|SERVER)_.*"
    r"|CI_(PROJECT_DIR|REPOSITORY_URL|REGISTRY_PASSWORD|OPEN_MERGE_REQUESTS)|GITLAB_(USER_.*|ENV|FEATURES)"
    r"|GITHUB_(RUN_.*|ACTION.*|ACTOR.*|TRIGGERING_ACTOR|EVENT_.*|WORKFLOW.*|JOB|SHA|REF.*|(BASE|HEAD)_REF|ENV|PATH|OUTPUT"
    r"|STATE|STEP_SUMMARY|WORKSPACE|TOKEN)|ACTIONS_.*|ImageVersion"
    r"|BUILD_(ID|NUMBER|TAG|URL|DISPLAY_NAME)|EXECUTOR_NUMBER|NODE_LABELS|WORKSPACE_TMP"
    r"|JOB_(NAME|BASE_NAME|URL|DISPLAY_URL)|RUN_.*_URL|(JENKINS|HUDSON)_.*COOKIE|GIT_(PREVIOUS_.*)?COMMIT"
)
# Jenkins sets these for each job. Anywhere else they may name a target.
_OF_JENKINS = ("NODE_NAME", "WORKSPACE", "STAGE_NAME")
# Guessing too many costs nothing here, since secrets are compared too.
_SECRET_NAME = re.compile("PASS|PW|SECRET|TOKEN|KEY|CRED|AUTH|COOKIE|DSN|WEBHOOK", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"://[^/]*@|password=", re.IGNORECASE)


@cache
def environment_marks(salt: bytes, environment: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """The secrets share one digest, which is slow and short so that it helps little in guessing one."""
    marks, secrets = {}, []
    is_jenkins = any(name.startswith(("JENKINS_", "HUDSON_", "EXECUTOR_", "BUILD_")) for name, _value in environment)
    for name, value in environment:
        if _INCIDENTAL.fullmatch(name) or (is_jenkins and name in _OF_JENKINS):
            continue
        if _SECRET_NAME.search(name) or _SECRET_VALUE.search(value):
            marks[name] = SECRET
            secrets.append((name, value))
        else:
            marks[name] = hashlib.sha256(salt + json.dumps([name, value]).encode()).hexdigest()[:6]
    if secrets:
        marks[SECRETS] = hashlib.pbkdf2_hmac("sha256", json.dumps(secrets).encode(), salt, 200_000, 3).hex()
    return marks


class Places:
    """For one batch of a play."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._play = reader, reader.play
        self._shared: dict[object, Fingerprint] = {}

    def variables_changed(self) -> None:
        self._shared.clear()

    @cached_property
    def _marks(self) -> dict[str, str]:
        return {name: self._reader.digest(name, mark) for name, mark in self._play.project_marks().items()}

    @cached_property
    def _environment(self) -> dict[str, str]:
        return environment_marks(self._reader.salt, self._play.controller().environment)

    def of_handler(
        self, handler: Handler, others: list[Handler], host: str, variables: Callable[[], Variables]
    ) -> Fingerprint:
        """`others` are the handlers that its replay may run too. `variables` gives the handler's on the host."""
        parts, inputs = [part for each in (handler, *others) for part in each.parts], handler.inputs
        if inputs.has_variables or any(part.inputs.delegate for part in parts):
            return self._of_handler(handler, parts, host, variables())
        # Core is slow to gather variables, and such handlers of one role all see the same.
        kinds = frozenset((part.effects.kinds, part.opaque, part.includes, part.inputs.connection) for part in parts)
        key = host, handler.role, inputs.connection, inputs.port, kinds
        if key not in self._shared:
            self._shared[key] = self._of_handler(handler, parts, host, variables())
        return self._shared[key]

    def _of_handler(self, handler: Handler, parts: list[Handler], host: str, variables: Variables) -> Fingerprint:
        addresses = {HOST: self._address(host, variables, handler.inputs.connection, handler.inputs.port)}
        from_controller = False
        for part in parts:
            kinds = {"opaque"} if part.opaque else set() if part.includes else part.effects.kinds - _TOUCHES_NOTHING
            if not kinds:
                continue
            machine, scope = host, variables
            if part.inputs.delegate:
                machine = self._filled(part.inputs.delegate, variables)
                if is_template(machine):
                    addresses |= self._possible_delegates(part, variables)
                    from_controller = True
                    continue
                scope = self._play.variables(handler, machine)
                addresses[part.inputs.delegate] = self._address(
                    machine, scope, part.inputs.connection, part.inputs.port
                )
            connection = self._connection(scope, part.inputs.connection)
            if connection == "local" and kinds <= _CONTROLS_A_SERVICE:
                if machine in _LOCALHOST:
                    addresses[CONTROLLER] = self._reader.digest(self._play.controller().name)
            elif connection not in _REMOTE:
                from_controller = True
        environment = self._environment if from_controller else None
        return Fingerprint(addresses=addresses, marks=self._marks, environment=environment)

    def _possible_delegates(self, part: Handler, variables: Variables) -> dict[str, str]:
        """For a `delegate_to` that cannot be filled in: the addresses of the first hosts that its variables name."""
        groups = variables.get("groups", {})
        paths = paths_behind(reads_in([part.inputs.delegate, *part.loop_templates]).paths, variables)
        named = {*strings_in([variables.get(path[0]) for path in paths if path[0] not in (*WILDCARDS, "groups")])}
        # A group that a variable chooses is among the named.
        for group in named | {path[1] for path in paths if path[0] == "groups" and len(path) > 1}:
            named.update(groups.get(group, ()))
        hosts = sorted(named.intersection(groups.get("all", ())))[:_MOST_DELEGATES]
        return {str(host): self.in_inventory(host) for host in hosts}

    def of_host(self, host: str) -> Fingerprint:
        """For a debt whose handler is not known yet. That may act from the controller, so it has the environment."""
        address = self.in_inventory(host)
        return Fingerprint(addresses={INVENTORY: address}, marks=self._marks, environment=self._environment)

    def unknown(self) -> Fingerprint:
        return Fingerprint(addresses={HOST: UNKNOWN}, marks=self._marks)

    def in_inventory(self, host: str) -> str:
        return self._address(host, self._play.variables(None, host), self._play.controller().connection, "")

    def _filled(self, written: str, variables: Variables) -> str:
        """With each plain variable filled in. What is still a template cannot be told."""
        return substitute(written, {name: self._reader.plain(variables.get(name)) for name in reads_in(written).names})

    def _connection(self, variables: Variables, keyword: str) -> str:
        written = str(self._reader.plain(variables.get("ansible_connection")) or keyword)
        name = self._filled(written, variables) if is_template(written) else written
        name = name if is_template(name) else re.sub(r"^ansible\.\w+\.", "", name)
        return _SAME_CONNECTION.get(name, name)

    def _address(self, host: str, variables: Variables, keyword: str, port: str) -> str:
        connection = self._connection(variables, keyword)
        prefix = f"ansible_{connection.rpartition('.')[2]}_"
        names = {*ADDRESS_VARIABLES, f"{prefix}host", f"{prefix}port"} - {"ansible_connection"}
        if connection not in (*_REMOTE, "local"):
            # Such a plugin has its own words for an address, as in `ansible_kubectl_namespace`.
            names |= {name for name in variables if name.startswith(prefix) and not is_secret(name)}
        named = Reads(frozenset((name,) for name in names if name in variables))
        survey = Survey(self._reader, host)
        survey.follow(merged([named, reads_in([connection, port])]), lambda: variables)
        side = survey.side
        if side.lookups or side.unknown or SECRET in side.values.values():
            return UNKNOWN
        # The first digest of a value leaves out the project's path.
        return self._reader.digest(connection, port, sorted((k, v.split()[0]) for k, v in side.values.items()))
