"""How `belfry deliver` learns that core has loaded the playbook and the ledger callback.

Core only warns of a callback that it cannot load, and exits 4 both for a bad playbook and for an unreachable host.
The command takes a copy of the collection that lacks this file for one that cannot deliver.
"""

import os
from pathlib import Path

VARIABLE = "BELFRY_RECEIPT"


def sign_receipt() -> None:
    if path := os.environ.pop(VARIABLE, None):
        Path(path).touch()
