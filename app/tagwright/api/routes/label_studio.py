"""Label Studio's ML backend protocol: suggestions for its tasks, and its annotations as feedback.

Label Studio also sends its own address and a token for it. Neither is used or kept.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from fastapi import APIRouter, Request
from pydantic import BaseModel, ValidationError

from tagwright.api.context import Context, Shared, context
from tagwright.api.http.access import Calling
from tagwright.api.http.bodies import read_body
from tagwright.api.http.replies import check_caller
from tagwright.api.labelling_interface import Interface
from tagwright.api.openapi import takes
from tagwright.api.routes.parameters import NamePath
from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline, read_rows
from tagwright.readers.requests.decoding import decode_object
from tagwright.rows.dataset import Rows
from tagwright.runtime.serving.cache import Loaded
from tagwright.runtime.serving.predictor import Answering
from tagwright.runtime.serving.sharing import Ids
from tagwright.schemas.base import PRODUCTION, describe_errors
from tagwright.schemas.label_studio import (
    StudioEvent,
    StudioPrediction,
    StudioPredictions,
    StudioQuestion,
    StudioSetup,
)
from tagwright.schemas.prediction import PredictOptions
from tagwright.schemas.requests import IdOptions
from tagwright.service import feedback, policy, training
from tagwright.service.access import Call
from tagwright.service.intake import Received
from tagwright.tagger.decision import Decided

_Message = TypeVar("_Message", bound=BaseModel)

router = APIRouter(prefix="/label-studio/{name}", tags=["Label Studio"])

_JUDGING = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")


@router.get("/health")
async def studio_health(shared: Shared, call: Calling, name: NamePath) -> dict[str, str]:
    await _production(shared, call, name)
    return {"status": "UP"}


@router.post("/setup", openapi_extra=takes(StudioSetup))
async def studio_setup(
    request: Request, shared: Shared, call: Calling, name: NamePath
) -> dict[str, str]:
    """Check the labelling interface. Label Studio asks again for tasks when the version is new."""
    loaded = await _production(shared, call, name)
    await shared.call(Interface, (await _read(request, StudioSetup)).label_config, _labels(loaded))
    return {"model_version": _version(name, loaded)}


@router.post("/predict", openapi_extra=takes(StudioQuestion))
async def studio_predict(
    request: Request, shared: Shared, call: Calling, name: NamePath
) -> StudioPredictions:
    """The default rule's labels, since a person will check them. The tasks are not traffic."""
    loaded = await _production(shared, call, name)
    question, version = await _read(request, StudioQuestion), _version(name, loaded)
    if loaded is None or not question.tasks:
        nothing = StudioPrediction(result=[], score=None, model_version=version)
        return StudioPredictions(results=[nothing] * len(question.tasks))
    tagger, options = loaded.tagger, PredictOptions(max_scores=0)
    interface = await shared.call(Interface, question.label_config, _labels(loaded))
    tasks = [task.data or {} for task in question.tasks]
    fields: dict[str, Any] = interface.rows(tasks, tagger.columns)
    answering = Answering(shared.predictor, 0, partial(check_caller, request))
    rows = await shared.call(read_rows, tagger.columns, **fields)
    await answering.accept(loaded, lambda: iter([rows]))

    def write(block: Rows, decided: Decided, _: Ids) -> list[StudioPrediction]:
        scores, chances = [None] * len(block), decided.scores.probabilities
        if chances is not None:
            scores = np.where(decided.chosen, chances, 1 - chances).min(axis=1).tolist()
        replies = tagger.describe(block, decided, options)["predictions"]
        return [
            StudioPrediction(
                result=interface.results(reply["labels"]), score=score, model_version=version
            )
            for reply, score in zip(replies, scores, strict=True)
        ]

    blocks = answering.score(loaded, options, write)
    return StudioPredictions(results=[each async for block in blocks for each in block])


@router.post("/webhook", openapi_extra=takes(StudioEvent))
async def studio_webhook(
    request: Request, shared: Shared, call: Calling, name: NamePath
) -> dict[str, Any]:
    """Annotations become feedback, and "Start Training" retrains. Other events are ignored."""
    loaded = await _production(shared, call, name)
    event = await _read(request, StudioEvent)
    if event.action == "START_TRAINING":
        return {"job": (await shared.call(training.retrain, call, name)).id}
    if event.action not in _JUDGING:
        return {"stored": 0}
    return {"stored": await shared.call(_judge, call, name, event, _labels(loaded))}


def _judge(call: Call, model: str, event: StudioEvent, labels: Sequence[str]) -> int:
    """Rows are known by their inputs, since a task's number could be another row's id."""
    columns = feedback.feedback_columns(call, model)
    if len(event.task) != len(event.annotation) or not event.project.label_config:
        raise InvalidInputError(
            "The event lacks its task or its project. Turn on the webhook's “Send payload”."
        )
    pairs = zip(event.task, event.annotation, strict=True)
    done = [(task.data or {}, each) for task, each in pairs if not each.was_cancelled]
    if not done:
        return 0
    tasks, annotations = zip(*done, strict=True)
    interface = Interface(event.project.label_config, labels)
    fields: dict[str, Any] = interface.rows(tasks, columns) | interface.judgements(annotations)
    dataset = read_inline(columns, **fields, empty_tags="none", max_labels=call.settings.max_labels)
    return feedback.send_feedback(call, Received(IdOptions(), dataset), model).stored


async def _production(shared: Context, call: Call, name: str) -> Loaded | None:
    """None for a model that has no such version yet. Annotations can make its first."""
    call.caller.require(policy.get_policy.role, name)
    if shared.registry.number(name, PRODUCTION) is None:
        await shared.call(policy.get_policy, call, name)  # which refuses a model that is absent
        return None
    return await shared.registry.get(name)


def _labels(loaded: Loaded | None) -> Sequence[str]:
    return loaded.tagger.info.labels if loaded else ()


def _version(name: str, loaded: Loaded | None) -> str:
    return f"{name}-{loaded.version if loaded else 0}"


async def _read(request: Request, schema: type[_Message]) -> _Message:
    shared, raw = context(request), await read_body(request)
    fields = await shared.call(decode_object, raw, shared.settings.max_json_depth)
    try:
        return await shared.call(schema.model_validate, fields)
    except ValidationError as error:
        raise InvalidInputError(describe_errors(error.errors())) from None
