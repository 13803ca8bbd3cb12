"""Seeded histories: a playbook, and what befalls each of its hosts in each of several runs.

One history is one host's course through all the runs of a seed. The hosts of a seed share the playbook and the command
lines. Each has its own changes, failures and inventory variables, and is judged by itself.
So the 50 seeds of `make histories` are 500 histories.
"""

import random
from dataclasses import dataclass, field

from harness import LINEAR, play
from history_services import SHAPES, Service, Wording

HOSTS = tuple(f"h{n}" for n in range(10))
SITES = ("staging", "production")
SOURCES = ("literal", "literal", "play", "extra", "inventory", "inventory", "fact", "late fact", "environment")
CHECK, END = "check", "end"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
# The kinds of the troubled runs. The seeds take these in turn.
PLOTS = (
    ("hold", "deliver", "plain", "tags"),
    ("plain", "tags", "kill", "plain"),
    ("kill", "plain", "hold", "deliver"),
    ("plain", "hold", "plain", "deliver"),
    ("plain", "deliver", "tags", "force"),
    ("plain", "plain", "plain", "kill"),
    ("tags", "kill", "deliver", "plain"),
)


@dataclass
class Turn:
    """One run."""

    kind: str
    site: str
    strategy: str
    # By host and service.
    values: dict
    edits: frozenset
    # By host, the files to put in its folder. `fail` and `kill` last for the run, `stale` until the change is made.
    flags: dict = field(default_factory=dict)
    args: tuple = ()
    held: tuple = ()
    says_yes: bool = False


class History:
    """`turns` are the troubled runs. `calm` then repeats, with nothing wrong but the handlers that stay broken."""

    def __init__(self, seed):
        dice = self._dice = random.Random(seed)
        # Each four seeds in a row have every shape.
        shapes = random.Random(f"shapes {seed // 4}").sample([*SHAPES, "drain", "stop and start"], 12)[seed % 4 :: 4]
        self.services = [self._service(number, shape, SOURCES) for number, shape in enumerate(shapes)]
        self.is_linked, self.says_needed = self._chance(0.5), self._chance(0.4)
        self._flush_after, self._check_after = dice.choice((None, None, 0, 1)), dice.choice((1, 2, 2))
        self._edits = frozenset()
        rates = zip(
            PLOTS[seed % len(PLOTS)], (0, 0.2, 0.15, 0.1), (0.5, 0.15, 0.3, 0.25), (0, 0, 0.05, 0.2), strict=True
        )
        self.turns = [self._troubled(self._turn(kind, unusual), *rest) for kind, unusual, *rest in rates]
        self.calm = self._turn("plain", unusual=0.05)

    def _chance(self, probability):
        return self._dice.random() < probability

    def _service(self, number, shape, sources):
        dice = self._dice
        source = dice.choice([each for each in sources if (each, shape) != ("environment", "looping handler")])
        # A real service manager does not read the caller's environment.
        prefix = None if source == "environment" else dice.choice((None, None, "", "", "bin/"))
        gate = dice.choice((None, None, "always", "when changed"))
        return Service(f"s{number}", shape, source, self._chance(0.3), prefix, gate)

    def _turn(self, kind, unusual):
        dice = self._dice

        def pick(service):
            return dice.choice(service.values[1:] or service.values) if self._chance(unusual) else service.values[0]

        shared = {each.name: pick(each) for each in self.services if each.source in ("play", "extra", "environment")}
        values = {host: {each.name: shared.get(each.name) or pick(each) for each in self.services} for host in HOSTS}
        if self._chance(unusual * 2):
            self._edits ^= {dice.choice(("shift", "shift", "reword", "reword", f"rename s{dice.randrange(3)}"))}
        site = SITES[self._chance(unusual * 0.5)]
        return Turn(kind, site, dice.choice(("linear", LINEAR, "free")), values, self._edits)

    def _stale(self, turn, host, chance):
        """The writes that will change. A stop's task and its start's have work to do together, or not at all."""
        for service in self.services:
            groups = [service.writes] if service.shape == "stop and start" else [[each] for each in service.writes]
            for point in (point for group in groups if self._chance(chance) for point in group):
                turn.flags.setdefault(host, set()).add(f"stale-{point}-{turn.values[host][service.name]}")
                yield service, point

    def _troubled(self, turn, changes, breaks):
        dice = self._dice
        writes = [point for each in self.services for point in each.writes]
        gates = [point for each in self.services for point in each.gates]
        acts = [point for each in self.services for point in each.acts]
        for host in HOSTS:
            flags = turn.flags[host] = set()
            due = [act for each, point in self._stale(turn, host, changes) for act in each.acts_after(point)] or acts
            troubles = (CHECK, dice.choice(gates or [CHECK]), dice.choice(writes), dice.choice(due), f"{due[0]}-b")
            if self._chance(0.3 if turn.kind in ("hold", "deliver") else 0.65):
                flags.add(f"fail-{dice.choices(troubles, (4, 3, 2, 4, 0.5))[0]}")
            if self._chance(breaks):
                flags.update(f"broken-{act}" for act in dice.choices(due, k=2))
        if turn.kind == "kill":
            # One fork, so that no other step is half done when the run dies.
            turn.args, turn.strategy = ("--forks=1",), dice.choice(("linear", LINEAR))
            point = dice.choice([*writes, *writes, *gates, CHECK, *acts])
            for host in HOSTS[dice.randrange(len(HOSTS)) :]:
                turn.flags[host].add(f"kill-{point}")
        elif turn.kind == "force":
            turn.args = ("--force-handlers",)
        elif turn.kind == "tags":
            some = dice.sample([tag for each in self.services for tag in each.tags], 2)
            choices = [("--tags", ",".join(["facts", *some])), ("--skip-tags", some[0]), ("--skip-tags", "gates,check")]
            turn.args = dice.choice(choices)
        elif turn.kind == "hold":
            turn.held = tuple(a for s in dice.sample(self.services, dice.choice((1, 2, 3))) for a in s.acts_to_hold)
        elif turn.kind == "deliver":
            turn.args, turn.says_yes = DELIVER, self._chance(0.25 if self.says_needed else 0.7)
        return turn

    def extra_variables(self, turn, wording):
        values = turn.values[HOSTS[0]]
        found = {s.name: values[s.name] for s in self.services if s.source == "extra" and values[s.name] != s.values[0]}
        if turn.held:
            found["belfry_hold"] = list(map(wording.title, turn.held))
        return found | ({"belfry_deliver_yes": True} if turn.says_yes else {})

    def environment(self, turn):
        return {s.name.upper(): turn.values[HOSTS[0]][s.name] for s in self.services if s.source == "environment"}

    def _other_task(self, wording, name, point):
        needed = {"vars": {"belfry_needed": point == CHECK}} if self.says_needed else {}
        return {"name": wording.name(name), **wording.step("passed", point), "tags": point, **needed}

    def files(self, turn, wording: Wording):
        files, tasks, handlers, variables, late = {}, [], [], {}, []
        for number, service in enumerate(self.services):
            own_tasks, (own_handlers, included) = service.tasks(wording, self.says_needed), service.handlers(wording)
            role = f"roles/{service.name}"
            if included:
                files[f"{role}/tasks/{service.name}.yml" if service.in_role else f"{service.name}.yml"] = included
            if service.in_role:
                files |= {f"{role}/tasks/main.yml": own_tasks, f"{role}/handlers/main.yml": own_handlers}
                own_tasks, own_handlers = [{"import_role": {"name": service.name}}], []
            if "fact" in service.source:
                # Forced handlers would otherwise run without their facts, on stock too.
                is_late = service.source == "late fact" and turn.kind != "force"
                (late if is_late else tasks).append(service.setter(wording))
            tasks += own_tasks
            handlers += own_handlers
            if service.source in ("play", "extra"):
                by_play = turn.values[HOSTS[0]][service.name]
                variables[service.name] = by_play if service.source == "play" else service.values[0]
            if number == self._flush_after:
                tasks, late = [*tasks, *late, {"meta": "flush_handlers"}], []
            if number == self._check_after:
                tasks.append(self._other_task(wording, "Check again" if "reword" in turn.edits else "Check", CHECK))
        if "shift" in turn.edits:
            variables["unrelated"] = ["moves", "every", "line"]
        end = [self._other_task(wording, "Finish", END)]
        files["site.yml"] = [{"vars": variables, **play([*tasks, *late], handlers, post_tasks=end)}]
        for host, values in turn.values.items():
            files[f"{turn.site}/host_vars/{host}.yml"] = {k: v for k, v in values.items() if k not in variables}
        return files


class Everyday(History):
    """Every shape in one playbook. A task fails before the flush, and `calm` is the same run again."""

    def __init__(self, seed):
        self._dice = random.Random(f"everyday {seed}")
        sources = [each for each in SOURCES if each != "late fact"]
        self.services = [self._service(number, shape, sources) for number, shape in enumerate(SHAPES)]
        self.is_linked = self.says_needed = False
        self._flush_after, self._check_after, self._edits = None, len(SHAPES) - 1, frozenset()
        self.turns, self.calm = [self._turn("plain", unusual=0)], self._turn("plain", unusual=0)
        later_writes = [point for each in self.services[2:] for point in each.writes]
        for number, host in enumerate(HOSTS):
            list(self._stale(self.turns[0], host, 0.6 if number else 1))
            point = self._dice.choice(later_writes) if number % 2 else CHECK
            self.turns[0].flags.setdefault(host, set()).add(f"fail-{point}")
