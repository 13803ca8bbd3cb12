# GNU General Public License v3.0 or later (see COPYING)
"""What holds for all our modules, whose actions work on the controller."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  action:
    description: It runs on the controller, and contacts no host.
    support: full
  check_mode:
    description: Under check mode it forgets no debt. It still writes the files that it is asked for.
    support: full
  diff_mode:
    description: It shows what it has changed.
    support: none
"""
