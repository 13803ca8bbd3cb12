"""What a reader puts in the place of the explanation and the advice that a killed run could not write to its trace."""

CUT_SHORT = "the trace ends here: the run was killed, or is still going"
DELIVER = "run it by hand, or let the ledger deliver it"
BEFORE_ADVICE = (
    "it belongs ahead of its task, so do not run it now; fix the cause, and it runs when the task has a change"
)
