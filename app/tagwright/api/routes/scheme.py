"""A model's scheme of labels."""

from fastapi import APIRouter

router = APIRouter(tags=["Scheme"])
