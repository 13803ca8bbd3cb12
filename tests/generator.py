"""Seeded playbooks that mix roles, duplicates, topics, loops, blocks, includes, failures, serial and flushes."""

import random

HOSTS = ("h1", "h2", "h3")
NAMES = ("alpha", "beta", "gamma", "delta")
TOPICS = ("config", "certs")
ROLES = ("web", "db", "base")


class Generator:
    """Notifying tasks are named `n<number>`, and a handler says `RAN <role>/<name>`.

    With `-e calm=1` no task changes and nothing fails. With `drifts`, hosts come to more includes at different times.
    A `rough` playbook has more includes, failures and early ends, which is where faults are most likely.
    """

    def __init__(self, seed, declares=False, drifts=False, rough=False):
        self.drifts = drifts
        self.rough = rough
        self.rng = random.Random(seed)
        self.declares = declares
        self.files = {}
        self.count = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def some_hosts(self):
        return f"inventory_hostname in {self.rng.sample(HOSTS, self.rng.randint(1, 2))}"

    def unless_calm(self, condition=None):
        return f"calm is undefined and {condition or self.some_hosts()}"

    def unique(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def handler(self, role, name, listen=None):
        handler = {"name": name, "debug": {"msg": f"RAN {role}/{name}"}}
        if self.chance(0.3 if self.rough else 0.12):
            step = self.unique("step")
            self.files[f"{step}.yml"] = [{"name": step, "debug": handler.pop("debug")}]
            handler["include_tasks"] = f"{{{{ playbook_dir }}}}/{step}.yml"
        elif self.chance(0.2):
            handler |= {"changed_when": True, "notify": self.rng.choice(NAMES)}
        elif self.chance(0.1):
            handler |= {"failed_when": self.unless_calm(), "ignore_errors": self.chance(0.3)}
        if listen or self.chance(0.3):
            handler["listen"] = listen or self.rng.choice(TOPICS)
        if self.chance(0.12):
            handler["when"] = self.some_hosts()
        elif self.chance(0.08):
            handler["run_once"] = True
        if self.chance(0.15):
            handler["name"] = f"{{{{ '{name}' }}}}"
        # Only one way along NAMES, so that there is no cycle.
        if self.declares and name in NAMES[1:] and self.chance(0.4):
            later = self.rng.choice(NAMES[: NAMES.index(name)])
            handler["vars"] = {self.rng.choice(["belfry_before", "belfry_absorbs"]): later}
        return handler

    def notifier(self, role):
        own = [f"{role} : {NAMES[0]}"] if role else []
        names = self.rng.sample([*NAMES, *TOPICS, *own], self.rng.randint(1, 3))
        task = {"name": self.unique("n"), "debug": {"msg": "trigger"}, "notify": names}
        task["changed_when"] = self.unless_calm("true" if self.chance(0.5) else None)
        if self.chance(0.2):
            changes = self.unless_calm(f"item == '{self.rng.choice(names)}'")
            task |= {"loop": names, "notify": "{{ item }}", "changed_when": changes}
            if self.chance(0.2):
                task["failed_when"] = f"item == '{names[-1]}' and {self.unless_calm()}"
        elif self.chance(0.1):
            task["run_once"] = True
        if self.chance(0.15):
            task["when"] = self.some_hosts()
        if self.declares and self.chance(0.5):
            timing = self.rng.choice(["immediately", "before"])
            task["vars"] = {"belfry_timing": timing if "loop" in task or self.chance(0.4) else {names[0]: timing}}
        elif self.declares and "loop" in task:
            task["vars"] = {"belfry_changed_items_only": True}
        return task

    def task(self, role, depth):
        kinds = {"notifier": 10, "flush": 2, "fail": 1.5, "end": 0.4}
        if depth < 2:
            kinds |= {"block": 2, "tasks": 1.2, "role": 0 if role else 12 if self.drifts else 1.5}
        if self.rough:
            kinds |= {kind: kinds[kind] * 2 for kind in ("fail", "end", "tasks", "role") if kind in kinds}
        (kind,) = self.rng.choices(list(kinds), list(kinds.values()))
        maybe = {"when": self.some_hosts()} if self.chance(0.3) else {}
        if kind == "notifier":
            return self.notifier(role)
        if kind == "flush":
            only = {"vars": {"belfry_only": self.rng.choice(NAMES)}} if self.declares and self.chance(0.5) else {}
            return {"meta": "flush_handlers", **maybe, **only}
        if kind == "fail":
            return {"fail": None, "when": self.unless_calm(), "ignore_errors": self.chance(0.2)}
        if kind == "end":
            ends = ["end_host", "end_batch", "clear_host_errors", *(["end_play"] if self.rough else [])]
            return {"meta": self.rng.choice(ends), "when": self.some_hosts()}
        if kind == "block":
            sections = ["block", *(section for section in ("rescue", "always") if self.chance(0.5))]
            return {section: self.tasks(role, depth + 1) for section in sections}
        if kind == "role":
            return {self.rng.choice(["include_role", "import_role"]): {"name": self.rng.choice(ROLES)}, **maybe}
        name = self.unique("tasks") + ".yml"
        self.files[name] = self.tasks(role, depth + 1)
        return {self.rng.choice(["include_tasks", "import_tasks"]): f"{{{{ playbook_dir }}}}/{name}", **maybe}

    def tasks(self, role=None, depth=0, most=3):
        return [self.task(role, depth) for _ in range(self.rng.randint(1, most))]

    def play(self):
        handlers = [self.handler("play", name) for name in (*NAMES, self.rng.choice(NAMES))]
        handlers += [self.handler("play", f"hears {topic}", topic) for topic in TOPICS]
        self.rng.shuffle(handlers)
        play = {"hosts": "all", "gather_facts": False, "roles": self.rng.sample(ROLES, self.rng.randint(0, 2))}
        play |= {section: self.tasks(most=2) for section in ("pre_tasks", "post_tasks") if self.chance(0.3)}
        options = {"serial": self.rng.randint(1, 2), "force_handlers": True, "any_errors_fatal": True}
        play |= {option: value for option, value in options.items() if self.chance(0.3 if self.rough else 0.2)}
        return play | {"tasks": self.delays() + self.tasks(most=4), "handlers": handlers}

    def delays(self):
        if not self.drifts:
            return []
        self.files["idle.yml"] = [{"debug": {"msg": "idle"}}]
        counts = {host: self.rng.randint(0, 5) for host in HOSTS}
        return [{"include_tasks": "idle.yml", "loop": f"{{{{ range({counts}[inventory_hostname]) | list }}}}"}]

    def project(self):
        for role in ROLES:
            names = [NAMES[0], *self.rng.sample(NAMES[1:], self.rng.randint(0, 2))]
            self.files[f"roles/{role}/handlers/main.yml"] = [self.handler(role, name) for name in names]
            self.files[f"roles/{role}/tasks/main.yml"] = self.tasks(role, 1, 2)
            if role != "base" and self.chance(0.4):
                self.files[f"roles/{role}/meta/main.yml"] = {"dependencies": ["base"]}
        self.files["site.yml"] = [self.play() for _ in range(2 if self.chance(0.2) else 1)]
        return self.files
