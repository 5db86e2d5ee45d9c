"""Predictions and explanations.

These handlers take the bare request and return bytes. FastAPI's validation of a body and a reply
would take longer than the model does.
"""

from fastapi import APIRouter, Request, Response

from tagwright.api.context import context
from tagwright.api.http.access import require
from tagwright.api.http.bodies import read_body
from tagwright.api.http.decoding import decode_object
from tagwright.api.http.forms import is_multipart
from tagwright.api.http.keys import Role
from tagwright.api.http.problems import UnsupportedBodyError
from tagwright.api.openapi import takes
from tagwright.schemas.prediction import PredictResponse
from tagwright.schemas.requests import PredictRequest
from tagwright.serving.predictor import LOOP_BYTES

router = APIRouter(tags=["Predict"])


@router.post("/predict", response_model=PredictResponse, openapi_extra=takes(PredictRequest))
async def predict(request: Request) -> Response:
    """Give each row its labels, with the scores behind them."""
    require(request, Role.PREDICT)
    return await _answer(request, explain=False)


@router.post("/explain", response_model=PredictResponse, openapi_extra=takes(PredictRequest))
async def explain(request: Request) -> Response:
    """Predict, and show the parts of each chosen label's score. Needs an admin key."""
    require(request, Role.ADMIN)
    return await _answer(request, explain=True)


async def _answer(request: Request, *, explain: bool) -> Response:
    shared = context(request)
    raw = await read_body(request)
    if is_multipart(request):
        raise UnsupportedBodyError(
            "This route takes JSON, not a form. Send the rows in features, sparse, records or "
            "texts, or label a file with `tagwright predict FILE`."
        )
    heavy = len(raw) > LOOP_BYTES

    def parse() -> PredictRequest:
        return PredictRequest.parse(decode_object(raw, shared.settings.max_json_depth))

    body = await shared.predictor.run(parse, heavy)
    loaded = await shared.registry.get(body.model, body.reference)
    request.scope["model"] = loaded.model
    reply = await shared.predictor.answer(loaded, body, explain=explain, heavy=heavy)
    return Response(reply, media_type="application/json")
