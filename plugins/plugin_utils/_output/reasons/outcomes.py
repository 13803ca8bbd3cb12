"""Why a handler ran, failed or was lost."""

from ..explanations import BEFORE_ADVICE, WORDING

_TRACE_ENDS = "the trace ends here: the run was killed, or is still going"

WORDS: dict[str, tuple[str, str]] = {
    **{code: (cause, "") for code, cause in WORDING.items()},
    "trace_ends": (_TRACE_ENDS, "run the playbook again if the ledger was on; otherwise run the handler by hand"),
    "trace_ends_before_its_task": (_TRACE_ENDS, BEFORE_ADVICE),
}
