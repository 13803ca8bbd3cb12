# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: release
short_description: End holds, without running what they have held
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.release) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and is recorded in the history. Check mode writes nothing.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  target:
    description: A hold's target, as C(belfry owed) shows it.
    type: raw
  all:
    description: Every hold of the scope.
    type: bool
    default: false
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
- name: End holds
  belfry.handlers.release:
    target: restart postgres
"""
