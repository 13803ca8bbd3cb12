# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: forget
short_description: Drop debts without running their handlers
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.forget) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and is recorded in the history. Check mode writes nothing.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  ids:
    description: A debt's id, as C(belfry owed) shows it.
    type: list
    elements: str
    default: []
  all:
    description: Every debt, held ones too.
    type: bool
    default: false
  expired:
    description: The debts that are older than C(max_age).
    type: bool
    default: false
  all_scopes:
    description: Act on the debts of every inventory.
    type: bool
    default: false
    version_added: 0.2.0
  reason:
    description: Why, for your colleagues and the history.
    type: str
    version_added: 0.3.0
requirements:
  - psycopg 3 on the controller, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Forget debts
  belfry.handlers.forget:
    ids: [3f9a61c2]
    reason: restarted by hand
"""
