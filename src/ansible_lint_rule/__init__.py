"""The wheel installs this folder as `ansiblelint/rules/custom/belfry`, where ansible-lint looks for rules."""
