"""The protocol's routes. With no version in its path, a route uses the alias `production`."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from tagwright import __version__
from tagwright.api.context import Shared, context, header
from tagwright.api.http.access import PREDICT_KEY
from tagwright.api.http.bodies import read_body
from tagwright.api.http.replies import check_caller, sized_reply
from tagwright.api.inference.inputs import count_rows, describe_inputs, read_inputs
from tagwright.api.inference.outputs import ReplyWriter, describe_outputs
from tagwright.api.inference.tensors import JSON_LENGTH, split_body
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import NamePath, VersionPath
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving.predictor import Answering
from tagwright.runtime.serving.sharing import Ids
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.inference import (
    InferenceError,
    InferenceParameters,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger.decision import Decided

_ERROR = {"model": InferenceError, "description": "`error` names the cause and the fix."}
router = APIRouter(
    prefix="/v2", tags=["Open Inference Protocol"], responses={"4XX": _ERROR, "5XX": _ERROR}
)

_INFERS: dict[str, Any] = {
    "dependencies": [PREDICT_KEY],
    "openapi_extra": takes(InferenceRequest),
    "response_model": InferenceResponse,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
}


@router.get("/health/live")
async def server_live() -> ServerLive:
    return ServerLive(live=True)


@router.get("/health/ready", responses={503: {"model": ServerReady}})
async def server_ready(shared: Shared, response: Response) -> ServerReady:
    """Whether the models can answer, which they can without the store. Otherwise 503."""
    ready = not (shared.draining.is_set() or await shared.registry.not_ready(check_store=False))
    response.status_code = 200 if ready else 503
    return ServerReady(live=ready, ready=ready)


@router.get("", dependencies=[PREDICT_KEY])
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="tagwright", version=__version__, extensions=["binary_tensor_data"])


@router.get("/models/{name}", dependencies=[PREDICT_KEY])
async def model_metadata(shared: Shared, name: NamePath) -> ModelMetadata:
    return await version_metadata(shared, name, PRODUCTION)


@router.get("/models/{name}/versions/{version}", dependencies=[PREDICT_KEY])
async def version_metadata(shared: Shared, name: NamePath, version: VersionPath) -> ModelMetadata:
    tagger = (await shared.registry.get(name, _reference(version))).tagger
    model = await shared.call(shared.store.models.get, name)
    return ModelMetadata(
        name=name,
        versions=[str(number) for number in sorted(one.version for one in model.versions)],
        platform=f"tagwright_{tagger.info.algorithm}",
        inputs=describe_inputs(tagger.columns),
        outputs=list(describe_outputs(tagger).values()),
    )


@router.get("/models/{name}/ready", dependencies=[PREDICT_KEY])
async def model_ready(shared: Shared, name: NamePath) -> ModelReady:
    return await version_ready(shared, name, PRODUCTION)


@router.get("/models/{name}/versions/{version}/ready", dependencies=[PREDICT_KEY])
async def version_ready(shared: Shared, name: NamePath, version: VersionPath) -> ModelReady:
    """Loads the version if need be. One that is absent is a 404, and one that cannot load a 503."""
    await shared.registry.get(name, _reference(version))
    return ModelReady(name=name, ready=True)


@router.post("/models/{name}/infer", **_INFERS)
async def model_infer(request: Request, name: NamePath) -> Response:
    return await version_infer(request, name, PRODUCTION)


@router.post("/models/{name}/versions/{version}/infer", **_INFERS)
async def version_infer(request: Request, name: NamePath, version: VersionPath) -> Response:
    """Takes `features` or `texts`, in JSON or as bytes, whatever the Content-Type says."""
    shared = context(request)
    raw = await read_body(request)
    answering = Answering(shared.predictor, len(raw), partial(check_caller, request))
    json_length = header(request, JSON_LENGTH.lower().encode())
    body, binaries = await answering.step(split_body, raw, json_length, shared.settings)
    loaded = await shared.registry.get(name, _reference(version))
    request.scope["model"] = loaded.model
    columns, parameters = loaded.tagger.columns, body.parameters or InferenceParameters()
    choice = parameters.model_dump(include=set(ChoiceOptions.model_fields), exclude_none=True)
    answering.check_size(loaded, await answering.step(count_rows, columns, body.inputs))
    read = partial(read_inputs, columns, body.inputs, binaries, parameters.nan_is_missing)
    await answering.accept(loaded, read)
    writer, options = ReplyWriter(loaded, body, answering.n_rows), ChoiceOptions.parse(choice)

    def write(block: Rows, decided: Decided, _: Ids) -> None:
        writer.add(decided)
        if parameters.record is not False:
            shared.record(loaded, options, block, decided)

    async for _ in answering.score(loaded, options, write, shared.follow_policy(loaded, options)):
        pass  # an output spans all the rows, so nothing can be sent before the last
    head, tail = writer.finish()
    if not tail:
        return sized_reply(head, "application/json", {})
    length = {JSON_LENGTH: str(sum(map(len, head)))}
    return sized_reply(head + tail, "application/octet-stream", length)


def _reference(version: str) -> int | str:
    return int(version) if version.isdigit() else version
