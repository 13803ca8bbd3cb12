"""A scope keeps the debts of one inventory's hosts apart from those of another's."""

from typing import NamedTuple

VARIABLE = "belfry_scope"
# What AWX gives as its address until an administrator sets one.
_AWX_PLACEHOLDERS = ("", "https://towerhost", "https://platformhost")


class Scope(NamedTuple):
    name: str
    # It does not come from a path, so the project may be checked out anywhere.
    is_named: bool = False
    # The name that an older release gave to this scope.
    former: str = ""
    # Another inventory may use `former` today, so only the debts that release 0.1 stored under it belong here.
    former_is_in_use: bool = False


def awx_scope(inventory_id: str, address: str, inventory_name: str) -> Scope:
    """Two servers can use one inventory id, so the scope adds the server's address, or else the inventory's name."""
    plain, address = f"AWX inventory {inventory_id}", address.rstrip("/")
    if address not in _AWX_PLACEHOLDERS:
        return Scope(f"{plain} at {address}", is_named=True, former=plain)
    if inventory_name:
        return Scope(f"{plain} ({inventory_name})", is_named=True, former=plain)
    return Scope(plain, is_named=True)
