"""Policies, the review queue and spot checks. What the pool's writers call is listed here."""

from tagwright.store.review.checks import spot_checked
from tagwright.store.review.policies import clear_review
from tagwright.store.review.queue import end_review, refill_queue, reopen_review, was_handed

__all__ = [
    "clear_review",
    "end_review",
    "refill_queue",
    "reopen_review",
    "spot_checked",
    "was_handed",
]
