# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
name: ledger
type: aggregate
short_description: Remember lost handlers and deliver them in a later run
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - Records each notification until its handler has succeeded. When the task that notified succeeds again on that host
    in a later run, changed or not, the handler runs at the normal flush, if that is provably the same act.
  - It carries out C(belfry_hold), deliveries, C(belfry_payload), C(belfry_notify) and C(belfry_cancels).
  - It works under every strategy. The C(belfry.handlers.owed) playbook lists and forgets debts.
requirements:
  - enable in configuration
  - psycopg, for a PostgreSQL ledger
extends_documentation_fragment:
  - belfry.handlers.options.ledger
"""

EXAMPLES = r"""
# ansible.cfg:
#   [defaults]
#   callbacks_enabled = belfry.handlers.trace, belfry.handlers.ledger
"""

from ..plugin_utils._ansible.environment import is_asked_for_stale
from ..plugin_utils._ansible.following.callback import FollowingCallback
from ..plugin_utils._ansible.receipt import sign_receipt
from ..plugin_utils._app.session import current_session


class CallbackModule(FollowingCallback):
    CALLBACK_NAME = "belfry.handlers.ledger"

    def __init__(self) -> None:
        super().__init__(current_session().enable("ledger"))
        sign_receipt()
        if is_asked_for_stale():
            from ..plugin_utils._app.stale_run import start_from_variables
            from ..plugin_utils._app.verbs.stale import VERB

            start_from_variables(VERB.arguments)
