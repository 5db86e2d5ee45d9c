"""A model's policy, its review queue and its measured quality."""

from fastapi import APIRouter

router = APIRouter(tags=["Review"])
