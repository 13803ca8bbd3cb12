"""Where a handler acts: at which addresses, for which project and, from the controller, in which environment."""

import re
from collections.abc import Callable
from functools import cached_property

from .._ledger.fingerprint import ADDRESS_VARIABLES, CONTROLLER, HOST, INVENTORY, SECRET, UNKNOWN, Fingerprint
from .._model.inputs import Reads, merged
from .._model.records import Handler
from .._model.templates import is_template
from .._templates.evaluator import substitute
from .._templates.scanner import reads_in
from .._templates.secrets import is_secret
from .delegates import possible_delegates
from .environment import environment_marks
from .survey import Reader, Survey, Variables

# These reach a machine by its address alone. Any other connection may pick one from the controller's environment.
_REMOTE = frozenset(("ssh", "paramiko", "libssh", "winrm", "psrp", "network_cli", "netconf", "httpapi"))
_SAME_CONNECTION = {"smart": "ssh", "paramiko_ssh": "paramiko"}
_LOCALHOST = ("localhost", "127.0.0.1", "::1")
_TOUCHES_NOTHING = frozenset(("print", "variable", "guard", "flow"))
_CONTROLS_A_SERVICE = frozenset(("restart", "reload", "start", "stop", "daemon-reload"))


class Places:
    """For one batch of a play."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._play = reader, reader.play
        self._shared: dict[object, Fingerprint] = {}
        self._of_delegates: dict[str, str] = {}

    def variables_changed(self, only_of: str | None = None) -> None:
        self._shared.clear()
        if only_of is None:
            self._of_delegates.clear()
        else:
            self._of_delegates.pop(only_of, None)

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
                    alike = (each for each in parts if each.includes or each.inputs.delegate == part.inputs.delegate)
                    sources = [machine, *(text for each in alike for text in each.inputs.given)]
                    addresses[part.inputs.delegate] = self._possible_addresses(sources, variables)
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

    def _possible_addresses(self, sources: list[str], variables: Variables) -> str:
        """One digest for all the hosts that a `delegate_to` may mean."""
        hosts = sorted(possible_delegates(sources, variables))
        self._of_delegates |= {host: self.in_inventory(host) for host in hosts if host not in self._of_delegates}
        addresses = [self._of_delegates[host] for host in hosts]
        return UNKNOWN if UNKNOWN in addresses else self._reader.digest(hosts, addresses)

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
