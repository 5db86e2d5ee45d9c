"""A model's pool of rows, and its changes."""

from fastapi import APIRouter

router = APIRouter(tags=["Rows"])
