"""Two-sided matching, for `stable`: markets, deferred acceptance, and what its outcome proves."""
