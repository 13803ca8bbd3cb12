# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: history
short_description: Say when handlers ran, by whom and for which change
version_added: 0.2.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.history) playbook, where each option is the variable C(belfry_<option>).
  - It reads the ledger for the scope of the given inventory, and under C(--limit) only for those hosts.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  handler:
    description: 'Only these handlers, each a name, C(role : name) or a topic.'
    type: raw
  since:
    description: The greatest age, such as C(12h) or C(7d).
    type: str
  format:
    description: By default C(text), or C(json) for an output file.
    type: str
    choices:
    - text
    - json
  output:
    description: A file for the history.
    type: str
requirements:
  - psycopg 3 on the controller, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Show the week's restarts
  belfry.handlers.history:
    handler: restart nginx
    since: 7d
"""
