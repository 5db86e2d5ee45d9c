"""The pretrained text models that `/train` may name."""

from fastapi import APIRouter

from tagwright.api.context import Shared
from tagwright.api.http.access import PREDICT_KEY
from tagwright.schemas.encoders import EncoderList

router = APIRouter(tags=["Train"], dependencies=[PREDICT_KEY])


@router.get("/encoders")
async def list_encoders(shared: Shared) -> EncoderList:
    """The operator's table: `english`, `multilingual` and those of `TAGWRIGHT_ENCODERS`."""
    return await shared.call(shared.store.encoders.listing)
