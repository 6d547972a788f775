"""The stored names of rule verdicts. The view `verdict_names` maps the stored numbers to the same names."""

import numpy as np

from genlore_core.kernels.arrays import Ints
from genlore_core.results.rules import Verdict
from genlore_kb.sql import to_json

VERDICT_NAMES: dict[int, str] = {
    Verdict.WEAKENED: "weakened",
    Verdict.CONFIRMED: "confirmed",
    Verdict.CONTRADICTS: "contradicts",
    Verdict.EXCEPTION: "exception",
    Verdict.SUBSUMED: "subsumed",
    Verdict.NEW: "new",
    Verdict.INCONCLUSIVE: "inconclusive",
    Verdict.STRENGTHENED: "strengthened",
}


def encode_verdict_counts(verdicts: Ints) -> str:
    """Return the value of `rule_sets.verdicts`: a JSON object with the number of rules for each verdict."""
    counts = np.bincount(verdicts, minlength=max(VERDICT_NAMES) + 1).tolist()
    return to_json({name: counts[verdict] for verdict, name in VERDICT_NAMES.items()})
