"""Joins our strategies to the process's session."""

from .._ansible.steering.strategy import SteeringStrategy
from .session import current_session


class BelfryStrategy(SteeringStrategy):
    _parts = current_session()
