# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: owed
short_description: List and forget the handlers that the ledger holds as owed
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.owed) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and under C(--limit) only on those hosts.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  forget:
    description: The ids of debts to forget, C(all) or C(expired).
    type: list
    elements: str
    default: []
  reason:
    description: Why they are forgotten, for the history.
    type: str
    version_added: 0.3.0
  all_scopes:
    description: Act on the debts of every inventory.
    type: bool
    default: false
    version_added: 0.2.0
  format:
    description: By default C(text), or C(json) for an output file.
    type: str
    choices:
    - text
    - json
    - prometheus
    version_added: 0.2.0
  output:
    description: A file for the list.
    type: str
  exit_code:
    description: Fail with exit code 2 if anything is listed.
    type: bool
    default: false
    version_added: 0.2.0
requirements:
  - psycopg 3 on the controller, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: List what is owed
  belfry.handlers.owed:
    output: owed.json
"""
