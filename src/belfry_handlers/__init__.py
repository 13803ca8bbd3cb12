"""The `belfry` command. Its work is done by the collection, in `plugin_utils/_app/verbs`."""
