# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: import
short_description: Bring another ledger's debts, holds and history into this one
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.import) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and is recorded in the history. Check mode writes nothing.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  source:
    description: 'The other ledger: a path or a postgresql:// URL.'
    type: str
  from_scope:
    description: This inventory's scope in that ledger, if it has another name.
    type: str
requirements:
  - psycopg 3 on the controller, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Import a ledger
  belfry.handlers.import:
    source: ana.db
"""
