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
  forget:
    description: The ids of debts to forget, or V(all).
    type: list
    elements: str
    default: []
  output:
    description: A file for the list as JSON.
    type: str
"""

EXAMPLES = r"""
- name: List what is owed
  belfry.handlers.owed:
    output: owed.json
"""
