"""The pretrained text models that `/train` may name."""

from fastapi import APIRouter

from tagwright.api.context import Shared
from tagwright.api.http.access import Calling
from tagwright.schemas.encoders import EncoderList
from tagwright.service import models

router = APIRouter(tags=["Train"])


@router.get("/encoders")
async def list_encoders(shared: Shared, call: Calling) -> EncoderList:
    """The operator's table: `english`, `multilingual` and those of `TAGWRIGHT_ENCODERS`."""
    return await shared.call(models.list_encoders, call)
