"""Builds the parts of a delivery, and of the notice that a hold gives of one. Other runs do not import them."""

from collections.abc import Collection
from functools import partial

from .._ansible.following.follower import Follower
from .._ansible.steering.delivering import deliver_only
from .._ansible.terminal import Terminal
from .._features.deliver.foresight import foresee
from .._features.deliver.notice import HoldNotice
from .._features.deliver.plan import DeliveryPlan
from .._ledger.debt import Debt
from .._model.delivery import DeliveryRequest
from .._model.play import RunningPlay
from .._model.records import Place
from .._model.text import Line
from .._output import delivery as wording
from .._replay.candidates import ReplayCandidates
from .._replay.context import Context


def start_delivery(request: DeliveryRequest, debts: list[Debt], follower: Follower) -> DeliveryPlan:
    plan = DeliveryPlan(request, debts)
    deliver_only(request, plan, follower)
    return plan


def begin_play(run: Context, plan: DeliveryPlan, candidates: ReplayCandidates) -> None:
    plan.play_begins(candidates.play, partial(foresee, run, plan, candidates))


def hold_notice(play: RunningPlay, told: set[Place], terminal: Terminal) -> HoldNotice:
    return HoldNotice(
        play, told, lambda handler, tasks: terminal.show(wording.hold_notice(handler, tasks, terminal.verbose), True)
    )


def recap_lines(plan: DeliveryPlan, would_deliver: Collection[Debt], checking: bool, verbose: bool) -> list[Line]:
    planned = wording.plan_lines(plan, would_deliver, verbose) if checking else []
    return [*planned, *wording.undecided_lines(plan, checking, verbose)]
