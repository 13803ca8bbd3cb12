# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
name: trace
type: aggregate
short_description: Explain every notification and every handler's outcome
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - Records what each notification resolved to, and whether each handler ran, failed, was skipped or was lost.
  - Ends the run with a HANDLER RECAP, writes a JSON Lines trace, and shows the findings of the rules.
  - It never changes a run, but stops one that asks for a hold or a rollout which nothing enabled can honour.
  - With C(-v) it also shows each resolution as it happens.
requirements:
  - enable in configuration
extends_documentation_fragment:
  - belfry.handlers.options
  - belfry.handlers.options.trace
"""

EXAMPLES = r"""
# ansible.cfg:
#   [defaults]
#   callbacks_enabled = belfry.handlers.trace
"""

from ..plugin_utils._ansible.following.callback import FollowingCallback
from ..plugin_utils._app.session import current_session


class CallbackModule(FollowingCallback):
    CALLBACK_NAME = "belfry.handlers.trace"

    def __init__(self) -> None:
        super().__init__(current_session().enable("trace"))
