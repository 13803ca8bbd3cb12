"""Finds the declarations that handlers inherit from the blocks around them."""

from typing import Any

from ..._features.rolling.declared import sequence_of_block
from ..._model.declarations import OF_A_BLOCK
from ..._model.records import Role
from . import parents
from .places import place_of_keyword


def handed_down(handler: Any, role: Role | None) -> dict[str, Any]:
    """A block that has `belfry_serial` but no `belfry_sequence` becomes a sequence, named after its place."""
    found: dict[str, Any] = {}
    for block in reversed(list(parents.blocks_around(handler))):
        if block.vars.get("belfry_serial", False) is not False and "belfry_sequence" not in found:
            place = place_of_keyword(block, "vars", "belfry_serial")
            found["belfry_sequence"] = sequence_of_block(place, role.parameters if role else "")
        found |= {name: block.vars[name] for name in OF_A_BLOCK if name in block.vars}
    return found
