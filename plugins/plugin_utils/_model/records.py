"""Plays, tasks and handlers as plain records."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .declarations import NO_DECLARATIONS, Address, Declarations
from .delivery import DeliveryFacts
from .effects import NO_EFFECTS, Effects
from .inputs import Inputs
from .templates import is_template
from .traits import NO_TRAITS, Traits

SECTIONS = ("pre_tasks", "tasks", "post_tasks")

# A handler's name is `undefined` if it uses host variables, which core does not supply when it renders a name.
# It is `unknown` if we cannot render it yet.
Naming = Literal["literal", "rendered", "undefined", "unknown"]
# Why a run may not get to a task.
Unreached = Literal["tags", "limit", "no_host", "when", "loop", "rescue", "end", "start_at", "repeat", "unnotified"]
# What `check` cannot see because of a part that it could not read. Unseen tasks may load a role with handlers.
Hidden = Literal["handlers", "tasks", "variables", "plays"]
# How a file was picked for a templated include: its name `matched`, or it was `guessed` from its folder alone.
Candidacy = Literal["matched", "guessed"]


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Condition(NamedTuple):
    expression: str
    place: Place
    inherited: bool
    # It is on a block or import among the handlers, so it was written for them.
    for_handlers: bool = False


class Wrapper(NamedTuple):
    """A named block or import around a handler. Its name cannot be notified."""

    name: str
    kind: Literal["block", "import"]
    place: Place


class Choice(NamedTuple):
    """A name that a templated notify can give, and where that name was written. A part of it may be a template."""

    name: str
    place: Place | None = None
    # False if variables that we have not read may give another name, or the task's `when` may rule this one out.
    is_sure: bool = True


class Notify(NamedTuple):
    """One entry of a `notify`, as written. `guess` is what a template gives without a host."""

    text: str
    guess: tuple[str, ...] = ()
    # Every name that the template can give with the playbook's own variables. Only `check` sets this.
    choices: tuple[Choice, ...] | None = None

    @property
    def literal(self) -> bool:
        return not is_template(self.text)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.text,) if self.literal else self.guess


@dataclass(frozen=True)
class Role:
    """One use of a role. `dependents` holds the uids of the uses that pulled it in."""

    uid: int
    name: str
    fqcn: str
    path: str = ""
    dependents: tuple[int, ...] = ()
    parameters: str = ""


@dataclass(eq=False, repr=False)
class Step:
    """A task, a handler, or a task inside an `include_tasks` handler."""

    uid: str
    name: str
    action: str
    place: Place
    source_name: str = ""
    role: Role | None = None
    in_handlers: bool = False
    section: str = "tasks"
    meta: str | None = None
    includes: bool = False
    loops: bool = False
    loop_templates: tuple[str, ...] = ()
    # It is inside a `rescue` section, perhaps through includes.
    in_rescue: bool = False
    no_log: bool = False
    conditions: tuple[Condition, ...] = ()
    # Every `when` that must be true for it to run, including those of the dynamic includes above it.
    gates: frozenset[str] = frozenset()
    # The variables that it registers or, as a `set_fact`, sets; and the templates that those facts are made of.
    registers: frozenset[str] = frozenset()
    facts: frozenset[str] = frozenset()
    fact_templates: tuple[str, ...] = ()
    # With a `belfry_payload`, the templates in that and in its loop.
    payload_templates: tuple[str, ...] = ()
    # For a notifying step of a file module: its path and its loop, as written.
    path_sources: tuple[str, ...] = ()
    notify: tuple[Notify, ...] = ()
    notify_inherited_from: Place | None = None
    declared: Declarations = NO_DECLARATIONS
    effects: Effects = NO_EFFECTS
    traits: Traits = NO_TRAITS
    unreached: Unreached | None = None
    # It is tagged `never`, so its author means it to be left out.
    opted_out: bool = False
    # An include whose content could not be read ahead.
    opaque: bool = False
    # How many blocks of handlers are loaded by this step, and whether an unread include before it may load more.
    blocks_loaded: int = 0
    behind_opaque: bool = False
    # For `check`: what an unread part before this step hides, and how its file was picked for a templated include.
    behind: Hidden | None = None
    candidacy: Candidacy | None = None
    # Set only in a delivery, and in a play that has a hold.
    delivery: DeliveryFacts | None = None

    def __repr__(self) -> str:
        """Leaves out the fields, since an error may print this and some fields come from module arguments."""
        return f"<{self.label} at {self.place}>"

    @property
    def title(self) -> str:
        """The name to show. With `no_log` it is the unrendered name, since the rendered one may hold a secret."""
        return (self.source_name if self.no_log else self.name) or self.action

    @property
    def label(self) -> str:
        return f"{self.role.name} : {self.title}" if self.role else self.title

    @property
    def located(self) -> str:
        return f'"{self.title}" ({self.place})'

    @property
    def sets(self) -> frozenset[str]:
        return self.registers | self.facts

    @property
    def bears_on_handlers(self) -> bool:
        """Whether a change by this step notifies or cancels a handler."""
        return bool(self.notify or self.declared.notify or self.declared.cancels)

    @property
    def restarts_a_service(self) -> bool:
        """Whether it is a known step that restarts or reloads one."""
        return "opaque" not in self.effects.kinds and not self.effects.kinds.isdisjoint(("restart", "reload"))

    @property
    def runs(self) -> bool:
        """False when this run certainly leaves the step out."""
        return self.unreached not in ("tags", "start_at")


@dataclass(eq=False, repr=False)
class Handler(Step):
    in_handlers: bool = True
    naming: Naming = "literal"
    # The name that we had expected, if core has since rendered another.
    forecast: str | None = None
    listen: tuple[str, ...] = ()
    ignores_errors: bool = False
    ignores_unreachable: bool = False
    runs_once: bool = False
    # We cannot ignore its failure during a replay: the failure stops every host, or the playbook catches it itself,
    # or it is an included `meta` step, which cannot be skipped on just the host where an earlier step failed.
    failure_is_special: bool = False
    inputs: Inputs = Inputs()
    # Digests of the role parameters that it uses: all of them, and those that decide what it acts on.
    settings: str = ""
    target: str = ""
    wrappers: tuple[Wrapper, ...] = ()
    dead_section: Place | None = None
    steps: tuple[Handler, ...] = ()

    @property
    def has_secret_name(self) -> bool:
        return self.no_log and is_template(self.source_name)

    @property
    def definition(self) -> tuple[Place, str, str]:
        """Equal for the copies that loading a role twice makes, unless they would behave differently."""
        return self.place, self.name, self.settings

    @property
    def parts(self) -> tuple[Handler, ...]:
        return (self, *self.steps)


@dataclass(frozen=True)
class HoldSetting:
    """One value that `belfry_hold` has in a play. In an outline, it is rendered as far as that can be done ahead."""

    origin: Literal["extra", "play", "inventory"]
    value: object = field(hash=False)
    # The variable's name, which may be a typo for `belfry_hold`.
    variable: str
    # It is a template, or a task sets it.
    may_change: bool = False
    # The words that an unquoted `-e belfry_hold=restart nginx` leaves over after the first.
    loose_words: str = ""


class Gap(NamedTuple):
    """Something that `check` could not read."""

    kind: Literal["role", "playbook", "include", "vault", "file", "play", "code"]
    name: str
    place: Place
    why: str
    hides: Hidden
    # Ansible could not load it either, whatever was installed.
    is_broken: bool = False
    step: Step | None = None


@dataclass(eq=False)
class Outline:
    """What is known of a play: its tasks in order, and its handlers in core's blocks."""

    uid: str
    name: str
    place: Place
    # The play's name as written, numbered if its file repeats it.
    key: str = ""
    tasks: list[Step] = field(default_factory=list)
    handler_blocks: list[list[Handler]] = field(default_factory=list)
    strategy: str = "linear"
    pins_strategy: bool = False
    # The hosts that it will have, as far as the inventory tells beforehand.
    hosts: frozenset[str] = frozenset()
    options: dict[str, object] = field(default_factory=dict)
    unreached: Unreached | None = None
    # The run has `--tags` or `--skip-tags`, which may also leave out tasks that could not be read ahead.
    is_narrowed: bool = False
    implicit_flushes: bool = True
    missing_handler_is_fatal: bool = True
    # Declarations written on a block, an import or a role, where nothing reads them.
    strays: list[tuple[str, Place]] = field(default_factory=list)
    holds: list[HoldSetting] = field(default_factory=list)
    # Each value that `belfry_scope` has in the play, with where it was first seen.
    scopes: dict[str, str] = field(default_factory=dict)
    has_ledger: bool = False
    # For `belfry_notify`: the hosts of these patterns whatever the limit, or None for a name that is not known.
    patterns: dict[str, frozenset[str] | None] = field(default_factory=dict)
    # The play's hosts without `--limit`, if they are known.
    all_hosts: frozenset[str] | None = None
    # Set when the tasks are only those that an include has just revealed.
    partial: bool = False
    # The rest is set only by `check`.
    gaps: list[Gap] = field(default_factory=list)
    # It is a role that is checked without a playbook. A caller may supply handlers, variables and `become`.
    alone: bool = False
    # For such a role: the names and topics of the handlers in the roles beside it.
    neighbours: frozenset[str] = frozenset()
    # It is a single tasks file of such a role, and no file that we read includes it.
    is_fragment: bool = False

    @property
    def handlers(self) -> list[Handler]:
        return [handler for block in self.handler_blocks for handler in block]

    @property
    def steps(self) -> list[Step]:
        return [*self.tasks, *(part for handler in self.handlers for part in handler.parts)]

    def may_declare(self, variable: str) -> bool:
        """Whether the variable is written anywhere in the play, in a wrong place or misspelt too."""
        written = (step.declared for step in self.steps if step.declared is not NO_DECLARATIONS)
        name = variable.removeprefix("belfry_")
        return variable in dict(self.strays) or any(each.problems or getattr(each, name) for each in written)

    @property
    def addresses(self) -> list[Address]:
        return [address for step in self.steps for address in step.declared.notify]

    @property
    def has_our_strategy(self) -> bool:
        return self.strategy.startswith("belfry.handlers.")
