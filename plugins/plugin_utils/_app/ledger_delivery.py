"""Builds the parts of a delivery, and of the notice that a hold gives of one. Other runs do not import them."""

from collections.abc import Collection, Mapping
from functools import partial

from .._ansible import environment
from .._ansible.following.follower import Follower
from .._ansible.steering.delivering import deliver_only
from .._ansible.terminal import Terminal
from .._features.deliver.foresight import foresee
from .._features.deliver.notice import HoldNotice
from .._features.deliver.pacing import is_a_size
from .._features.deliver.plan import DeliveryPlan
from .._ledger.debt import Debt
from .._model.delivery import DeliveryRequest
from .._model.play import RunningPlay
from .._model.records import Outline, Place
from .._model.text import Line
from .._output import delivery as wording
from .._output import on_demand
from .._output.operator import hint_for, refusal
from .._replay.candidates import ReplayCandidates
from .._replay.context import Context
from .commands import commands_for_user


def start_delivery(request: DeliveryRequest, debts: list[Debt], follower: Follower) -> DeliveryPlan:
    if request.serial and not is_a_size(request.serial):
        raise refusal("serial_bad_size", given=request.serial)
    if environment.has_empty_limit() and request.run:
        raise refusal("empty_limit")
    plan = DeliveryPlan(request, debts)
    deliver_only(request, plan, follower)
    return plan


def begin_run(plan: DeliveryPlan, plays: list[Outline], terminal: Terminal) -> None:
    plan.begin(plays)
    if demand := plan.on_demand:
        for target in (each for each in demand.targets if each not in demand.names):
            raise refusal("run_target_unknown", target=target, hint=hint_for(target, demand.names))
        _announce(demand.foreseen(), terminal)


def _announce(hosts: Mapping[str, Collection[str]], terminal: Terminal) -> None:
    """`--run` is not tied to the hosts that are owed something, so it names its hosts before it acts on any."""
    if lines := on_demand.host_lines(hosts, bool(environment.argument("check"))):
        terminal.show([terminal.banner(on_demand.TITLE), *lines])


def begin_play(run: Context, plan: DeliveryPlan, candidates: ReplayCandidates) -> None:
    if plan.on_demand:
        plan.add(plan.on_demand.play_begins(run, candidates))
        _announce(plan.on_demand.unforeseen(), Terminal())
    plan.play_begins(candidates.play, partial(foresee, run, plan, candidates))


def hold_notice(play: RunningPlay, told: set[Place], terminal: Terminal) -> HoldNotice:
    return HoldNotice(
        play, told, lambda handler, tasks: terminal.show(wording.hold_notice(handler, tasks, terminal.verbose), True)
    )


def demand_lines(plan: DeliveryPlan, playbook: str, told: set[str], tracing: bool, verbose: bool) -> list[Line]:
    """`told` are the hosts whose own rows say that the delivery has stopped."""
    answers = on_demand.answer_lines(plan, commands_for_user(playbook=playbook), tracing, verbose)
    return answers + on_demand.stop_lines(plan, told, verbose)


def plan_lines(plan: DeliveryPlan, would_deliver: Collection[Debt], checking: bool, verbose: bool) -> list[Line]:
    going = [*would_deliver, *(plan.on_demand.would_run if plan.on_demand else ())]
    planned = wording.plan_lines(plan, going, verbose) if checking else []
    return [*planned, *wording.undecided_lines(plan, checking, verbose)]
