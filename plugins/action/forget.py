# GNU General Public License v3.0 or later (see COPYING)
from ..plugin_utils._ansible.action import VerbAction
from ..plugin_utils._app.verbs.forget import VERB


class ActionModule(VerbAction):
    verb = VERB
