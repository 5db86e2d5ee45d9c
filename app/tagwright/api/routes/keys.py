"""Named keys, and the log of events."""

from fastapi import APIRouter

router = APIRouter(tags=["Keys"])
