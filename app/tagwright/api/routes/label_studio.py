"""Label Studio's protocol for an ML backend."""

from fastapi import APIRouter

router = APIRouter(tags=["Label Studio"])
