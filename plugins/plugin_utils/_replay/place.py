"""Where a handler acts: at which addresses, for which project and, from the controller, in which environment."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from .._ledger.fingerprint import ADDRESS_VARIABLES, CONTROLLER, HOST, INVENTORY, SECRET, UNKNOWN, Fingerprint
from .._model.inputs import Reads, merged
from .._model.records import Handler
from .._model.templates import is_template
from .._templates.evaluator import substitute
from .._templates.scanner import reads_in
from .._templates.secrets import is_secret
from .delegates import delegates_of, may_move_hosts
from .environment import environment_marks
from .survey import Reader, Survey, Variables

# These reach a machine by its address alone. Any other connection may pick one from the controller's environment.
_REMOTE = frozenset(("ssh", "paramiko", "libssh", "winrm", "psrp", "network_cli", "netconf", "httpapi"))
_SAME_CONNECTION = {"smart": "ssh", "paramiko_ssh": "paramiko"}
_LOCALHOST = ("localhost", "127.0.0.1", "::1")
_TOUCHES_NOTHING = frozenset(("print", "variable", "guard", "flow"))
_CONTROLS_A_SERVICE = frozenset(("restart", "reload", "start", "stop", "daemon-reload"))


class _Route(NamedTuple):
    """How one step reaches one machine."""

    addresses: list[str]
    connection: str


class Places:
    """For one batch of a play."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._play = reader, reader.play
        self._shared: dict[object, Fingerprint] = {}
        self._routes: dict[str, dict[Handler, _Route]] = {}

    def variables_changed(self, only_of: str | None = None) -> None:
        self._shared.clear()
        if only_of is None:
            self._routes.clear()
        else:
            self._routes.pop(only_of, None)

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
        owners, inputs = {part: each for each in (handler, *others) for part in each.parts}, handler.inputs
        if any(part.inputs.has_variables or part.inputs.delegate for part in owners):
            return self._of_handler(handler, owners, host, variables())
        # Core is slow to gather variables, and such handlers of one role all see the same.
        kinds = frozenset((p.effects.kinds, p.opaque, p.includes, p.inputs.connection, p.inputs.port) for p in owners)
        key = host, handler.role, inputs.connection, inputs.port, kinds
        if key not in self._shared:
            self._shared[key] = self._of_handler(handler, owners, host, variables())
        return self._shared[key]

    def _of_handler(
        self, handler: Handler, owners: dict[Handler, Handler], host: str, variables: Variables
    ) -> Fingerprint:
        """`owners` gives, for each step of the act, the handler that it is or that includes it."""
        own = self._address(host, variables, handler.inputs.connection, handler.inputs.port)
        addresses: dict[str, list[str]] = defaultdict(list, {HOST: [own]})
        from_controller = False
        for part, owner in owners.items():
            kinds = {"opaque"} if part.opaque else set() if part.includes else part.effects.kinds - _TOUCHES_NOTHING
            if not kinds:
                continue
            key, machines = part.inputs.delegate or HOST, [part.inputs.delegate or host]
            earlier = [] if key in (HOST, *_LOCALHOST) else self._steps_before(part, owner, owners)
            if may_move_hosts(earlier):
                addresses[key].append(UNKNOWN)
                continue
            if is_template(key):
                delegates = delegates_of(part, owner, host, self._reader, earlier)
                machines = delegates.machines if delegates else []
                addresses[key].append(self._reader.digest(delegates.names) if delegates else UNKNOWN)
            for machine in machines:
                if key == HOST and not (owner is not handler and owner.inputs.has_variables):
                    route = self._route(part, host, variables)
                else:
                    route = self._route_to(machine, part, owner)
                addresses[key] += [each for each in route.addresses if (key, each) != (HOST, own)]
                if route.connection == "local" and kinds <= _CONTROLS_A_SERVICE:
                    if machine in _LOCALHOST:
                        addresses[CONTROLLER] = [self._reader.digest(self._play.controller().name)]
                elif route.connection not in _REMOTE:
                    from_controller = True
        digests = {key: self._as_one(found) for key, found in addresses.items()}
        environment = self._environment if from_controller else None
        return Fingerprint(addresses=digests, marks=self._marks, environment=environment)

    def _steps_before(self, part: Handler, owner: Handler, owners: dict[Handler, Handler]) -> list[Handler]:
        """Those that may run before `part`. A chain, an order or an earlier flush can put any other handler first."""
        others = (each for each in {*self._play.table.handlers, *owners.values()} if each is not owner)
        own = owner.parts if owner.loops and part is not owner else takewhile(lambda p: p is not part, owner.parts)
        return [*(step for each in others for step in each.parts), *own]

    def _as_one(self, addresses: list[str]) -> str:
        if UNKNOWN in addresses:
            return UNKNOWN
        return addresses[0] if len(set(addresses)) == 1 else self._reader.digest(addresses)

    def _route_to(self, machine: str, part: Handler, owner: Handler) -> _Route:
        """Many hosts may delegate to the same ones, and core is slow to gather variables."""
        known = self._routes.setdefault(machine, {})
        if part not in known:
            known[part] = self._route(part, machine, self._play.variables(owner, machine))
        return known[part]

    def _route(self, part: Handler, machine: str, variables: Variables) -> _Route:
        inputs, local = part.inputs, json.loads(part.inputs.local)
        # An included step's `vars` override some variables and not others, so both readings count.
        scopes = [{**variables, **local}, variables] if local else [variables]
        addresses = [self._address(machine, scope, inputs.connection, inputs.port) for scope in scopes]
        return _Route(addresses, self._connection(scopes[0], inputs.connection))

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
