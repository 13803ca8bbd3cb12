"""Written by .ci/generate-verbs from the declarations in _app/verbs."""

_NAMES = """
    belfry_all belfry_all_scopes belfry_baseline belfry_deliver_force belfry_deliver_held belfry_deliver_only
    belfry_deliver_run belfry_deliver_serial belfry_deliver_skip_tags belfry_deliver_tags belfry_deliver_yes
    belfry_diff belfry_exit_code belfry_expired belfry_fail_on belfry_fail_on_unchecked belfry_fix belfry_forget
    belfry_format belfry_from_scope belfry_handler belfry_ids belfry_limit belfry_new_host belfry_old_host
    belfry_output belfry_playbook belfry_reason belfry_run belfry_since belfry_skip_tags belfry_source
    belfry_stale_exit_code belfry_stale_format belfry_stale_output belfry_stale_record belfry_stale_skip_tags
    belfry_stale_tags belfry_tags belfry_target belfry_trace belfry_trust belfry_until belfry_write_baseline
"""
VERB_VARIABLES = frozenset(_NAMES.split())
