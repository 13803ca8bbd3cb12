"""Why a handler ran, failed or was lost. The trace and the checker need the same words, so the table is below them."""

from ..._model.explanations import WORDING

WORDS: dict[str, tuple[str, str]] = {code: (cause, "") for code, cause in WORDING.items()}
