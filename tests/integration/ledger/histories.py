"""Seeded histories: a playbook, and what befalls each of its hosts in each of several runs."""

import random
from dataclasses import dataclass, field

from harness import LINEAR, play

HOSTS = ("h1", "h2", "h3", "h4", "h5")
SITES = ("staging", "production")
SHAPES = ("plain", "looping task", "looping handler", "include", "chain", "registered")
SOURCES = ("literal", "play", "extra", "extra", "inventory", "inventory", "fact", "late fact")
END = "end"

# A host is a folder. The site comes from the environment, as no handler's variable tells two real machines apart.
STEP = """
    verb=$1 point=$3 value=$4
    cd "$SITE/$2" || exit 9
    for flag in "fail-$point" "fail-$point-$value" "broken-$point"; do
        test -e "$flag" && exit 1
    done
    if test $verb != changed || rm "stale-$point-$value" 2>/dev/null; then
        echo "$verb $point $value" | tee -a log
    fi
    if test -e "kill-$point"; then
        kill -KILL "$(cat ../../pid)"
    fi
"""


def step(verb, point, value="", note=""):
    return {"raw": f"sh step.sh {verb} {{{{ inventory_hostname }}}} {point} {value} {note}".strip()}


@dataclass(frozen=True)
class Service:
    """Tasks that change something at the points `writes`, and handlers that then act at the points `acts`."""

    name: str
    shape: str
    source: str
    in_role: bool

    @property
    def values(self):
        """The usual one comes first. A comma makes a list."""
        values = ("a,b", "b,c", "a") if self.shape == "looping handler" else ("blue", "green")
        return values[:1] if self.source == "literal" else values

    @property
    def writes(self):
        return [f"{self.name}-w{n}" for n in ((1, 2) if self.shape in ("looping task", "registered") else (1,))]

    @property
    def acts(self):
        return [f"{self.name}-a{n}" for n in ((1, 2) if self.shape in ("include", "chain", "registered") else (1,))]

    def acts_after(self, write):
        return [self.acts[self.writes.index(write)]] if self.shape == "registered" else self.acts

    def handlers_for(self, act):
        """The handlers, by the first word of their names, of which any one would bring this act about."""
        return {"include": {self.acts[0]}, "chain": {self.acts[0], act}}.get(self.shape, {act})

    def _value(self, for_handler):
        if self.source == "literal":
            return repr(self.values[0])
        return f"{self.name}_fact" if for_handler and "fact" in self.source else self.name

    def _title(self, act, edits):
        return f"{act} {'renamed' if f'rename {self.name}' in edits else 'handler'}"

    def setter(self):
        return {"name": f"{self.name} fact", "set_fact": {f"{self.name}_fact": f"{{{{ {self.name} }}}}"}}

    def tasks(self, edits):
        def task(name, point):
            return {
                "name": name,
                **step("changed", point, f"{{{{ {self._value(False)} }}}}", "reworded" * ("reword" in edits)),
                "register": name.replace("-", "_"),
                "changed_when": f"'changed' in {name.replace('-', '_')}.stdout",
                "notify": self.name if self.shape == "registered" else self._title(self.acts[0], edits),
            }

        if self.shape == "looping task":
            return [{**task(self.writes[0], "{{ item }}"), "loop": self.writes}]
        return [task(point, point) for point in self.writes]

    def handlers(self, edits):
        value, note = self._value(True), "reworded" * ("reword" in edits)
        steps = [
            {"name": self._title(act, edits), **step("acted", act, f"{{{{ {value} }}}}", note)} for act in self.acts
        ]
        if self.shape == "looping handler":
            steps[0] |= {**step("acted", self.acts[0], "{{ item }}", note), "loop": f"{{{{ {value}.split(',') }}}}"}
        elif self.shape == "chain":
            steps[0]["notify"] = steps[1]["name"]
        elif self.shape == "registered":
            for each, write in zip(steps, self.writes, strict=True):
                each |= {"listen": self.name, "when": f"{write.replace('-', '_')} is changed"}
        elif self.shape == "include":
            included = [each | {"name": f"step {act}"} for each, act in zip(steps, self.acts, strict=True)]
            return [{"name": steps[0]["name"], "include_tasks": f"{self.name}.yml"}], included
        return steps, None


@dataclass
class Turn:
    """One run."""

    site: str
    strategy: str
    # By host and service.
    values: dict
    edits: frozenset
    # By host, the files to put in its folder. `fail` and `kill` last for the run, `stale` until the change is made.
    flags: dict = field(default_factory=dict)
    args: tuple = ()


class History:
    """`turns` are the troubled runs. `calm` then repeats, with nothing wrong but the handlers that stay broken."""

    def __init__(self, seed):
        dice = self._dice = random.Random(seed)
        # Each pair of seeds has every shape.
        shapes = random.Random(f"shapes {seed // 2}").sample(SHAPES, len(SHAPES))[seed % 2 :: 2]
        self.services = [Service(f"s{n}", s, dice.choice(SOURCES), self._chance(0.3)) for n, s in enumerate(shapes)]
        self.is_linked = self._chance(0.5)
        self._flush_after = dice.choice((None, 0, 1))
        self._check_after = dice.choice((1, 2, 2))
        self._edits = frozenset()
        self.turns = [
            self._troubled(self._turn(unusual=0), changes=0.45, breaks=0.03),
            self._troubled(self._turn(unusual=0.4), changes=0.2, breaks=0.05),
            self._troubled(self._turn(unusual=0.2), changes=0.3, breaks=0.2),
        ]
        self.calm = self._turn(unusual=0.1)

    def _chance(self, probability):
        return self._dice.random() < probability

    def _turn(self, unusual):
        dice = self._dice

        def pick(service):
            return dice.choice(service.values[1:] or service.values) if self._chance(unusual) else service.values[0]

        shared = {each.name: pick(each) for each in self.services if each.source in ("play", "extra")}
        values = {host: {each.name: shared.get(each.name) or pick(each) for each in self.services} for host in HOSTS}
        if self._chance(0.4):
            self._edits ^= {dice.choice(("shift", "shift", "reword", "reword", f"rename s{dice.randrange(3)}"))}
        site = SITES[self._chance(unusual * 0.6)]
        return Turn(site, dice.choice(("linear", LINEAR, "free")), values, self._edits)

    def _troubled(self, turn, changes, breaks):
        dice = self._dice
        writes = [(each, point) for each in self.services for point in each.writes]
        acts = [point for each in self.services for point in each.acts]
        for host in HOSTS:
            stale = [(each, point) for each, point in writes if self._chance(changes)]
            flags = turn.flags[host] = {f"stale-{point}-{turn.values[host][each.name]}" for each, point in stale}
            due = [act for each, point in stale for act in each.acts_after(point)] or acts
            troubles = {
                "fail-check": 5,
                f"fail-{dice.choice(writes)[1]}": 3,
                f"fail-{dice.choice(due)}": 2,
                f"fail-{dice.choice(due)}-b": 1,
            }
            if self._chance(0.75):
                flags.update(dice.choices(list(troubles), list(troubles.values())))
            if self._chance(breaks):
                flags.update(f"broken-{act}" for act in dice.choices(due, k=2))
        if self._chance(0.25):
            self._kill(turn, *dice.choice([*writes, *writes, (None, "check"), *((None, act) for act in acts)]))
        elif self._chance(0.1):
            turn.args = ("--force-handlers",)
        return turn

    def _kill(self, turn, service, point):
        """One fork, in lockstep, and a change on every host: so whatever is in doubt has really changed."""
        turn.args, turn.strategy = ("--forks=1",), self._dice.choice(("linear", LINEAR))
        for host in HOSTS[self._dice.randrange(len(HOSTS)) :]:
            turn.flags[host].add(f"kill-{point}")
        for host in HOSTS if service else ():
            turn.flags[host] -= {f"fail-{each}" for each in service.writes}
            turn.flags[host].add(f"stale-{point}-{turn.values[host][service.name]}")

    def extra_variables(self, turn):
        values = turn.values[HOSTS[0]]
        return {s.name: values[s.name] for s in self.services if s.source == "extra" and values[s.name] != s.values[0]}

    def files(self, turn):
        files, tasks, handlers, variables, late = {"step.sh": STEP}, [], [], {}, []
        for number, service in enumerate(self.services):
            own_tasks, (own_handlers, included) = service.tasks(turn.edits), service.handlers(turn.edits)
            role = f"roles/{service.name}"
            if included:
                files[f"{role}/tasks/{service.name}.yml" if service.in_role else f"{service.name}.yml"] = included
            if service.in_role:
                files |= {f"{role}/tasks/main.yml": own_tasks, f"{role}/handlers/main.yml": own_handlers}
                own_tasks, own_handlers = [{"import_role": {"name": service.name}}], []
            tasks += [service.setter()] * (service.source == "fact") + own_tasks
            late += [service.setter()] * (service.source == "late fact")
            handlers += own_handlers
            if service.source in ("play", "extra"):
                by_play = turn.values[HOSTS[0]][service.name]
                variables[service.name] = by_play if service.source == "play" else service.values[0]
            if number == self._flush_after:
                tasks, late = [*tasks, *late, {"meta": "flush_handlers"}], []
            if number == self._check_after:
                # Forced handlers would otherwise run without their facts, on stock too.
                tasks, late = ([*tasks, *late], []) if "--force-handlers" in turn.args else (tasks, late)
                tasks.append({"name": "mended" if "reword" in turn.edits else "check", **step("passed", "check")})
        if "shift" in turn.edits:
            variables["unrelated"] = ["moves", "every", "line"]
        end = [{"name": END, **step("passed", END)}]
        files["site.yml"] = [{"vars": variables, **play([*tasks, *late], handlers, post_tasks=end)}]
        for host, values in turn.values.items():
            files[f"{turn.site}/host_vars/{host}.yml"] = {k: v for k, v in values.items() if k not in variables}
        return files
