# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: rename
short_description: Move a host's debts and holds to its new name
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.rename) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and is recorded in the history. Check mode writes nothing.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  old_host:
    description: The name that the ledger has.
    type: str
  new_host:
    description: The name that the inventory has now.
    type: str
requirements:
  - psycopg 3 on the controller, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.controller
"""

EXAMPLES = r"""
- name: Follow a renamed host
  belfry.handlers.rename:
    old_host: web1
    new_host: shop-web1
"""
