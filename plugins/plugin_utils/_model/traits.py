"""What a step probably does, if its variables keep the values that are written beside it.

Only the rules read this, and nothing in it can stop a run. As with effects, no finding quotes a path or a unit.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .effects import Act, Unit

Become = Literal["root", "unset", "other"]


class Reference(NamedTuple):
    """A path, a glob or an image that a written file names. `kind` says what its reader takes that for."""

    kind: Literal["certificate", "environment", "include", "program", "argument", "folder", "image"]
    name: str


class Content(NamedTuple):
    """What the text of a written file says of the service that reads it."""

    references: tuple[Reference, ...] = ()
    # For a unit: it runs to its end, so it has no process to restart.
    is_oneshot: bool = False
    # For a unit: it has a setting that only a new process gets.
    needs_restart: bool = False
    # The ports that it says to listen on.
    ports: frozenset[str] = frozenset()


class Supply(NamedTuple):
    """Something other than a single file that a task provides for a service.

    A `package` may be installed, and an `upgrade` may also be replaced. A `library` is an upgrade by pip, npm or gem.
    A `folder` gets a new release of a program. The `index` is apt's list of packages, which is fetched again.
    An `image` or the images of a compose `project` are pulled. A `definition` is a Windows service's command line.
    """

    kind: Literal["package", "upgrade", "library", "index", "folder", "image", "project", "definition"]
    name: str
    # The package may come from apt, which starts a service as it installs it.
    may_start: bool = False
    # It has `state: latest`, and a name that surely holds no version.
    is_unpinned: bool = False


class ContainerAct(NamedTuple):
    """`up` makes containers anew if their definition or image has changed. `restart` keeps both."""

    verb: Literal["up", "restart"]
    # The folder of a compose project, or the image of a single container. Both are empty if the step does not say.
    project: str = ""
    image: str = ""


class Write(NamedTuple):
    """`kind` is `file` for new content, `link` for a link, and `removal`."""

    path: str
    kind: Literal["file", "link", "removal"] = "file"
    # The systemd unit whose file or drop-in this is.
    unit: Unit | None = None
    is_executable: bool = False
    # Read only for a unit and for a task that notifies.
    content: Content | None = None
    # The folder of fragments, or the file on the host, that it is made from.
    made_from: str = ""


class Misplaced(NamedTuple):
    """A `notify` that is written where core does not act on it. `how` says what core does with it instead."""

    how: Literal["rejected", "argument", "text", "meta"]
    names: tuple[str, ...]


class RejectedValue(NamedTuple):
    """An argument whose value is not among the choices that its module documents. With no choices, no value is."""

    option: str
    choices: tuple[str, ...]
    meant: str | None = None


class UnscopedVariable(NamedTuple):
    """A variable that a handler reads, and that neither its scope nor the inventory has."""

    name: str
    is_read_as_result: bool = False
    # It is in the `until` of a handler that registers nothing, so the author probably forgot the `register`.
    is_own_result: bool = False
    # The name appears somewhere in the role outside its handlers.
    is_mentioned: bool = False
    # The variable in scope that it is probably a typo for.
    meant: str | None = None


@dataclass(frozen=True)
class Traits:
    acts: tuple[Act, ...] = ()
    writes: tuple[Write, ...] = ()
    # The variables that choose a service's `state`, and the services that they may stop.
    state_variables: frozenset[str] = frozenset()
    may_stop: tuple[Unit, ...] = ()
    # It also disables or masks its service.
    disables: bool = False
    needs_root: bool = False
    # Its `delegate_to`, as written.
    delegate: str = ""
    # It seems only to restart or reload something, whether or not the step is known.
    refreshes: bool = False
    # It has `changed_when: false`.
    is_silenced: bool = False
    # Whom it runs as. `other` also covers a user that a template or the connection may choose.
    become: Become = "other"
    # A digest of the keywords that say where, how and as whom `become` would act.
    become_route: str = ""
    # Its `state` depends on a variable of its own, of its block or include, or of one use of its role.
    has_local_state: bool = False
    # Variables that last only as long as the task, its block or its include.
    own_variables: frozenset[str] = frozenset()
    # For a task that registers: the `when` of the includes above it. If one is false, nothing is registered.
    include_gates: frozenset[str] = frozenset()
    # For each include above it that picks one of several files: that include, and the file.
    branches: frozenset[tuple[str, str]] = frozenset()
    # For each part of its `when` that waits for a change: the registered results, one of which must have changed.
    awaited: tuple[frozenset[str], ...] = ()
    unscoped: tuple[UnscopedVariable, ...] = ()
    misplaced: Misplaced | None = None
    supplies: tuple[Supply, ...] = ()
    containers: tuple[ContainerAct, ...] = ()
    # The names, without their folders, of the files that its command may work on.
    uses: frozenset[str] = frozenset()
    # The port of its own host that has to answer for it to succeed.
    needs_port: str = ""
    # It saves a network device's config only if it changes that config itself, and it has nothing to change.
    never_saves: bool = False
    rejected: RejectedValue | None = None
    # Handlers that do the same share one of these digests. One takes the roles' defaults as they are written, and
    # another leaves out those that the inventory overrides. Empty where it cannot be told.
    behaviour: frozenset[str] = frozenset()
    # What it does beside the work in those digests: `daemon-reload` or `enabled`.
    extras: frozenset[str] = frozenset()

    def does(self, verb: str) -> bool:
        return any(act.verb == verb for act in self.acts)

    def excludes(self, other: Traits) -> bool:
        """Whether one include would have to pick two files for both steps to run."""
        ours = dict(self.branches)
        return any(ours.get(include, file) != file for include, file in other.branches)


NO_TRAITS = Traits()
