"""What must hold in every history. It is judged by a host's log and by the `owed` report, and by nothing else."""

from collections import Counter
from dataclasses import dataclass, field

from histories import CHECK, END

TROUBLE = ("failed", "killed")


@dataclass
class Loss:
    """Changes that a handler has not acted on yet."""

    is_held: bool
    values: set = field(default_factory=set)
    # The run whose hold kept it back. That hold stands.
    held_in: object = None
    # The tasks that the host stopped at in the runs that made the changes, less those that have passed since.
    stops: set = field(default_factory=set)
    # Those that it stopped at in a later run, once the replay was due. The replay may wait for them too.
    later_stops: set = field(default_factory=set)
    # The runs since then that have touched its service, or were killed.
    visits: set = field(default_factory=set)
    # A later handler that was lost with it has run since, so the two can no longer run in order.
    is_overtaken: bool = False


@dataclass(eq=False)
class Visit:
    """What one run did to one host. A target is a handler's point and the value that it acts on."""

    turn: object
    lines: list
    was_killed: bool
    waiting_before: dict
    overtaken_before: set
    # The targets that were tried although no task had notified them in this run.
    replays: set = field(default_factory=set)
    tried: set = field(default_factory=set)
    acted: set = field(default_factory=set)
    changed: set = field(default_factory=set)
    # The services that it touched and left with something unhandled.
    left: set = field(default_factory=set)

    @property
    def troubles(self):
        return {line for line in self.lines if line[0] in TROUBLE}

    @property
    def only_replays_failed(self):
        return bool(self.troubles) and all(line[1:] in self.replays for line in self.troubles)

    @property
    def reached_the_end(self):
        return ("passed", END, "-") in self.lines


class Judge:
    """Follows one host of one site."""

    def __init__(self, history, host):
        self.history, self.host = history, host
        self.services = {point: s for s in history.services for point in (*s.writes, *s.acts)}
        self.visits, self.faults, self.tally = [], [], Counter()
        self.waiting, self.ever_changed, self.ever_held = {}, set(), set()

    def fault(self, kind, text):
        self.faults.append(f"{kind} in the host's run {len(self.visits)}: {text}")

    def follow(self, turn, lines, was_killed):
        overtaken = {target for target, loss in self.waiting.items() if loss.is_overtaken}
        visit = Visit(turn, lines, was_killed, dict(self.waiting), overtaken)
        self.visits.append(visit)
        self.ever_held.update(turn.held)
        for verb, point, value in lines:
            if point in self.services and point in self.services[point].acts:
                self._handler(visit, verb, (point, value))
            else:
                self._task(visit, verb, point, value)
        stops = {point for _verb, point, value in visit.troubles if (point, value) not in visit.tried}
        for target in visit.changed & self.waiting.keys():
            self.waiting[target].stops |= stops
        self._check_nothing_is_left_down(visit)
        self._check_delivered(visit)
        touched = {self.services[act] for act, _value in visit.changed | visit.tried}
        for (act, _value), loss in self.waiting.items():
            if any(verb == "passed" and point in self.services[act].writes for verb, point, _value in lines):
                loss.later_stops |= stops
            if was_killed or self.services[act] in touched:
                loss.visits.add(visit)
                visit.left.add(self.services[act])
            elif stops and visit.changed and self._is_tied(act):
                # Its replay was lost again, together with this run's own handlers.
                loss.visits.add(visit)
        self.tally["replays in deliveries" if turn.kind == "deliver" else "replays"] += len(visit.replays)
        return visit

    def _task(self, visit, verb, point, value):
        if visit.turn.kind == "deliver" and (point in self.services or point == END or not self.history.says_needed):
            self.fault("TASK IN A DELIVERY", point)
        if verb not in TROUBLE:
            for loss in self.waiting.values():
                loss.stops.discard(point)
                loss.later_stops.discard(point)
        if verb == "changed":
            for target in ((act, v) for act in self.services[point].acts_after(point) for v in value.split(",")):
                is_held = target[0] in visit.turn.held
                loss = self.waiting.setdefault(target, Loss(is_held))
                loss.is_held &= is_held
                loss.held_in = visit.turn if is_held else loss.held_in
                loss.values.add(value)
                visit.changed.add(target)
                self.ever_changed.add(target)

    def _handler(self, visit, verb, target):
        (act, value), service = target, self.services[target[0]]
        # A service that was rightly stopped may be started.
        if not {target, (act.replace("-start", "-stop"), value)} & self.ever_changed:
            self.fault("WRONG TARGET", f"{act} acted on {value}, which never changed")
        holders = [loss.held_in for (other, _value), loss in self.waiting.items() if other == act and loss.held_in]
        stands = visit.turn.kind != "deliver" and any(turn.edits == visit.turn.edits for turn in holders)
        if act in visit.turn.held or stands:
            self.fault("HOLD IGNORED", act)
        if target not in visit.changed:
            self._check_replay(visit, service, target)
            visit.replays.add(target)
        visit.tried.add(target)
        if verb == "acted":
            visit.acted.add(target)
            paid = self.waiting.pop(target, Loss(is_held=False))
            for (other, _value), loss in self.waiting.items():
                is_earlier = self.services[other].name < service.name
                loss.is_overtaken |= is_earlier and bool(loss.visits & paid.visits) and self._is_tied(other)

    def _is_tied(self, act):
        """Whether the handler is anything but a known restart or config test, which may go alone."""
        service = self.services[act]
        return service.prefix is None or service.shape not in ("plain", "looping task", "tested")

    def _check_replay(self, visit, service, target):
        (act, value), loss, turn = target, self.waiting.get(target), visit.turn
        if loss and loss.stops:
            self.fault("PAST A GATE", f"{act} ran although {sorted(loss.stops)} has not passed")
        if loss and loss.is_held and turn.kind != "deliver":
            self.fault("HELD DEBT REPLAYED", act)
        if turn.kind == "deliver" and not (turn.says_yes or self.history.says_needed):
            self.fault("DELIVERED PAST AN UNDECIDED TASK", act)
        # Somebody may have put the host back in service, or edited its config, since an earlier run.
        if service.shape in ("tested", "drain", "sequence") and act == service.acts[1]:
            is_repeatable = service.shape == "sequence" or (service.shape == "tested" and service.prefix is not None)
            has_the_word = turn.says_yes and act in self.ever_held and not is_repeatable
            if (service.acts[0], value) not in visit.acted and not has_the_word:
                self.fault("UNPREPARED", f"{act} ran without {service.acts[0]}")

    def _check_nothing_is_left_down(self, visit):
        for act, value in set() if visit.was_killed else visit.replays & visit.acted:
            service = self.services[act]
            if not act.endswith(("-stop", "-drain")) or (service.acts[-1], value) in visit.tried:
                continue
            if act.endswith("-stop") and (service.acts[-1], value) not in self.waiting:
                # The start's task ran in a run of its own, so nothing was lost with the stop.
                self.tally["stops replayed with no start owed"] += 1
            elif ("failed", f"{service.name}-restart", value) not in visit.lines:
                self.fault("LEFT DOWN", f"{act} was replayed, and {service.acts[-1]} did not follow")

    def _is_excused(self, earlier, now):
        """Whether one of the five conditions may keep what the `earlier` visit left from the run `now`."""
        then, history = earlier.turn, self.history
        # A task that is skipped until something changes may be the failed one under a new name.
        may_be_renamed = "reword" in then.edits ^ now.edits and any(s.gate == "when changed" for s in history.services)
        return (
            earlier.was_killed
            or (bool(then.held) and now.kind != "deliver")
            # The hold of an earlier run may have stood.
            or (now.kind != "deliver" and any(self.ever_held.intersection(each.acts) for each in earlier.left))
            or (may_be_renamed and ("failed", CHECK, "-") in earlier.lines)
            or history.environment(then) != history.environment(now)
            # A part has run. Only a sequence can be begun again, and only a start needs nothing before it.
            or any(
                self.services[act] in earlier.left and self.services[act].shape != "sequence" and "-stop" not in act
                for act, _value in earlier.acted
            )
            or any(
                then.values[self.host][each.name] != now.values[self.host][each.name]
                or f"rename {each.name}" in then.edits ^ now.edits
                or each.source == "late fact"
                # Its handlers read the results of tasks that a delivery drops.
                or (each.shape == "registered" and now.kind == "deliver")
                for each in earlier.left
            )
        )

    def _check_delivered(self, visit):
        """Without this, a ledger that never acted would pass."""
        turn, losses = visit.turn, visit.waiting_before
        may_pay = turn.kind == "plain" or (turn.kind == "deliver" and (turn.says_yes or self.history.says_needed))
        if not may_pay or visit.troubles:
            return
        # What was lost together may stay together.
        kept = {v for loss in losses.values() for v in loss.visits if loss.stops or self._is_excused(v, turn)}
        kept.update(*(loss.visits for loss in losses.values() if loss.later_stops))
        kept.update(*(losses[target].visits for target in visit.overtaken_before))
        for _ in losses:
            kept.update(*(loss.visits for loss in losses.values() if loss.visits & kept))
        due = {target for target, loss in losses.items() if not loss.visits & kept}
        self.tally[f"had to be paid by a {turn.kind} run"] += len(due)
        if due - visit.acted:
            self.fault("UNDELIVERED", sorted(due - visit.acted))

    def check_reported(self, owed):
        """`owed` has the point of the handler of each entry that the report has for this host."""
        for act in {act for act, _value in self.waiting}:
            service = self.services[act]
            values = {value for target, loss in self.waiting.items() if target[0] == act for value in loss.values}
            # The report names no values, but each has an entry of its own, unless it was not yet set.
            needed = 1 if service.source == "late fact" else len(values)
            self.tally["unhandled after a run"] += needed
            if sum(point in service.handlers_for(act) for point in owed) < needed:
                self.fault("UNREPORTED", f"{act} for {sorted(values)}")


def compare_with_disguise(plain, disguised):
    """Faults the disguised host for each replay that the plain one held back, while both have met the same troubles."""
    replayed_before = set()
    for number, (ours, theirs) in enumerate(zip(plain.visits, disguised.visits, strict=False), 1):
        # A replay that only the plain host tried may have failed, and kept it from getting as far.
        if ours.was_killed != theirs.was_killed or ours.troubles - theirs.troubles or ours.changed != theirs.changed:
            return
        # What the plain host has already paid, the disguised one may pay later.
        more = theirs.replays - ours.tried - (replayed_before - ours.waiting_before.keys())
        if more and not ours.was_killed:
            disguised.faults.append(f"MORE IN DISGUISE in the host's run {number}: {sorted(more)}")
        disguised.tally["runs compared"] += 1
        disguised.tally["replays that only the plain run made"] += len(ours.replays - theirs.replays)
        if ours.troubles != theirs.troubles or (ours.was_killed and ours.lines != theirs.lines):
            return
        replayed_before |= ours.replays
