---
minor_changes:
  - The new outcome ``started`` is for an ``async`` handler with ``poll`` 0. ``verify`` counts it as ran.
  - The new rule ``failed-before-handler`` warns when the same task fails again before the same handler could run.
  - The rule ``lost-handler`` also reports a fact that a handler set and that no task got to act on.
  - The recap names where a delegated handler acted, and a changed host on which it did not.
  - An unknown key under ``[belfry]`` gets a warning, and option values work in any letter case.
bugfixes:
  - The recap always names a handler whose notifying task failed.
  - A handler that ``refresh_inventory`` dropped is explained by that refresh.
  - The recap says "would" of what check mode only simulated.
  - An interrupted step's templated ``notify`` is rendered for each host, and judged by its shape where it cannot be.
  - The advice for a lost ``before`` handler is no longer to run it afterwards.
  - An unset ``$VAR`` in a path option is named, and no longer becomes a folder of that name.
  - The rendered name of a ``no_log`` handler is no longer stored or printed.
