"""The one exception that carries a message meant for the user."""

from __future__ import annotations


class BelfryError(Exception):
    """Bad input or an unusable resource. The message names the cause and the place."""
