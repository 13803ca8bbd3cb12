"""The services of a generated playbook: their tasks and handlers, and the stand-in programs that those call."""

import codecs
from dataclasses import dataclass

# What each shape's handlers do, in the order in which they are written.
SHAPES = {
    "plain": ("restart",),
    "looping task": ("restart",),
    "looping handler": ("restart",),
    "include": ("reload", "restart"),
    "chain": ("reload", "restart"),
    "registered": ("reload", "restart"),
    "tested": ("test", "restart"),
    "drain": ("drain", "restart", "undrain"),
    "sequence": ("drain", "restart", "undrain"),
    "stop and start": ("stop", "start"),
}

# A host is a folder below $SITE, and each step adds a line to its log. A point is a place in the playbook.
# A kill comes after a task's change and before a handler's effect, which are the moments that can lose a restart.
STEP = """
    verb=$1 point=$3 value=$4
    cd "$SITE/$2" || exit 9
    for flag in "fail-$point" "fail-$point-$value" "broken-$point"; do
        test -e "$flag" && echo "failed $point $value" >>log && exit 1
    done
    if test $verb = changed; then
        test -e "stale-$point-$value" && rm "stale-$point-$value" || verb=passed
    fi
    if test $verb = changed || ! test -e "kill-$point"; then
        echo "$verb $point $value" >>log
        echo $verb
    fi
    if test -e "kill-$point"; then
        echo "killed $point $value" >>log
        kill -KILL "$(cat ../../pid)"
    fi
"""
# A unit or a config is named SERVICE-VALUE@HOST.
STAND_IN = """
    #!/bin/sh
    verb={verb} unit={unit}
    name=${{unit%@*}}
    set -- acted "${{unit#*@}}" "${{name%-*}}-$verb" "${{name#*-}}"
    . ./step.sh
"""
PROGRAMS = {
    "step.sh": STEP,
    "bin/systemctl": STAND_IN.format(verb="$1", unit="$2"),
    "bin/nginx": STAND_IN.format(verb="test", unit="$3"),
    "tool": '#!/bin/sh\nexec "$@"\n',
}
HOST = "{{ inventory_hostname }}"


@dataclass(frozen=True)
class Wording:
    """How the playbook is written in one run. None of it changes what the steps do."""

    edits: frozenset = frozenset()
    is_disguised: bool = False

    def name(self, text):
        return codecs.encode(text, "rot13") if self.is_disguised else text

    def title(self, act):
        service, verb = act.split("-")
        return self.name(f"{verb.capitalize()} {service}{' now' * (f'rename {service}' in self.edits)}")

    def command(self, line):
        return {"raw": "./tool " * self.is_disguised + line}

    def step(self, verb, point, value="-"):
        return self.command(f"sh step.sh {verb} {HOST} {point} {value}{' reworded' * ('reword' in self.edits)}")


@dataclass(frozen=True)
class Service:
    """Tasks that change something at the points `writes`, and handlers that then act at the points `acts`."""

    name: str
    shape: str
    # Where the value comes from that says which instance of the service is meant.
    source: str
    in_role: bool
    # What stands before `systemctl` and `nginx`. With None, the handlers call a script, and are opaque.
    prefix: str | None
    # A task that validates the change: None, "always" or "when changed".
    gate: str | None

    @property
    def values(self):
        """The usual one comes first. A comma makes a list."""
        values = ("a,b", "b,c", "a") if self.shape == "looping handler" else ("blue", "green")
        return values[:1] if self.source == "literal" else values

    @property
    def writes(self):
        count = 2 if self.shape in ("looping task", "registered", "stop and start") else 1
        return [f"{self.name}-w{n + 1}" for n in range(count)]

    @property
    def gates(self):
        return [f"{self.name}-gate"] if self.gate else []

    @property
    def acts(self):
        return [f"{self.name}-{verb}" for verb in SHAPES[self.shape]]

    @property
    def acts_to_hold(self):
        """What an operator names in order to hold this service."""
        if self.shape in ("tested", "drain", "sequence"):
            return self.acts[1:2]
        return self.acts if self.shape == "stop and start" else self.acts[:1]

    @property
    def tags(self):
        return self.writes if self.shape == "stop and start" else [self.name]

    def acts_after(self, write):
        return [self.acts[self.writes.index(write)]] if self.shape in ("registered", "stop and start") else self.acts

    def handlers_for(self, act):
        """The handlers, by their points, of which any one would bring this act about."""
        return {"include": {self.acts[0]}, "chain": {self.acts[0], act}}.get(self.shape, {act})

    def _variable(self, for_handler):
        return f"{self.name}_fact" if for_handler and "fact" in self.source else self.name

    def _value(self, for_handler):
        fixed = {"literal": self.values[0], "environment": f"${self.name.upper()}"}
        return fixed.get(self.source, f"{{{{ {self._variable(for_handler)} }}}}")

    def setter(self, wording):
        fact = {f"{self.name}_fact": f"{{{{ {self.name} }}}}"}
        return {"name": wording.name(f"Choose {self.name}"), "set_fact": fact, "tags": "facts"}

    def tasks(self, wording, says_needed):
        def write(name, point):
            notified = self.acts[:1] if self.shape in ("include", "chain") else self.acts_after(name)
            return {
                "name": wording.name(f"Write {name}"),
                **wording.step("changed", point, self._value(False)),
                "register": _result(name),
                "changed_when": f"'changed' in {_result(name)}.stdout",
                "notify": self.name if self.shape == "registered" else list(map(wording.title, notified)),
                "tags": name if name in self.tags else self.name,
            }

        if self.shape == "looping task":
            tasks = [{**write(self.writes[0], "{{ item }}"), "loop": self.writes}]
        else:
            tasks = [write(point, point) for point in self.writes]
        for point in self.gates:
            gate = {"name": wording.name(f"Validate {self.name}"), **wording.step("passed", point)}
            gate |= {"changed_when": False, "tags": [self.tags[0], "gates"]}
            if self.gate == "when changed":
                gate["when"] = f"{_result(self.writes[0])} is changed"
            if says_needed:
                gate["vars"] = {"belfry_needed": self.gate == "always"}
            tasks.append(gate)
        return tasks

    def _act(self, wording, act, value):
        verb, unit = act.split("-")[1], f"{self.name}-{value}@{HOST}"
        if self.prefix is None or "drain" in verb:
            return wording.step("acted", act, value)
        return wording.command(self.prefix + (f"nginx -t -c {unit}" if verb == "test" else f"systemctl {verb} {unit}"))

    def handlers(self, wording):
        """The handlers, and the tasks of the file that they include, if any."""
        steps = [{"name": wording.title(act), **self._act(wording, act, self._value(True))} for act in self.acts]
        if self.shape == "looping handler":
            items = f"{{{{ {self._variable(True)}.split(',') }}}}"
            steps[0] |= self._act(wording, self.acts[0], "{{ item }}")
            steps[0]["loop"] = self.values[0].split(",") if self.source == "literal" else items
        elif self.shape == "chain":
            steps[0]["notify"] = steps[1]["name"]
        elif self.shape == "registered":
            for each, write in zip(steps, self.writes, strict=True):
                each |= {"listen": self.name, "when": f"{_result(write)} is changed"}
        elif self.shape == "sequence":
            steps = [each | {"vars": {"belfry_sequence": self.name}} for each in steps]
        elif self.shape == "include":
            included = [each | {"name": wording.name(f"Do {act}")} for each, act in zip(steps, self.acts, strict=True)]
            return [{"name": steps[0]["name"], "include_tasks": f"{self.name}.yml"}], included
        return steps, None


def _result(write):
    return write.replace("-", "_")
