# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
module: hold
short_description: Keep handlers from running, in every run on the ledger
version_added: 0.3.0
author: The belfry.handlers maintainers
description:
  - The action behind the C(belfry.handlers.hold) playbook, where each option is the variable C(belfry_<option>).
  - It acts on the scope of the given inventory, and is recorded in the history. Check mode writes nothing.
options:
  # Written by .ci/generate-verbs from the declarations in _app/verbs.
  playbook:
    description: A playbook that has the handlers.
    type: str
  target:
    description: 'A handler''s name, C(role : name), a topic or C(all).'
    type: raw
  until:
    description: 'When the hold ends: an ISO 8601 time, or an age such as C(2d).'
    type: str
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
- name: Hold handlers
  belfry.handlers.hold:
    playbook: site.yml
    target: restart postgres
    until: 2d
    reason: month-end close
"""
