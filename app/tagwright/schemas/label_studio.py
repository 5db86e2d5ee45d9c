"""The messages of Label Studio's ML backend protocol. Fields that are not used are ignored."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

_Config = Annotated[str, Field(max_length=2_000_000, description="The labelling interface's XML.")]
_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class StudioSetup(BaseModel):
    label_config: _Config = Field(alias="schema")


class StudioTask(BaseModel):
    data: dict[str, Any] | None = None


class StudioQuestion(BaseModel):
    tasks: list[StudioTask]
    label_config: _Config


class StudioValue(BaseModel):
    choices: list[str | list[str]] = []
    taxonomy: list[list[str]] = []


class StudioRegion(BaseModel):
    from_name: str | None = None
    value: StudioValue = StudioValue()


class StudioAnnotation(BaseModel):
    result: list[StudioRegion] | None = None
    was_cancelled: bool = False


class StudioProject(BaseModel):
    label_config: _Config | None = None


class StudioEvent(BaseModel):
    action: str
    project: StudioProject = StudioProject()
    annotation: Annotated[list[StudioAnnotation], _AS_LIST] = []
    task: Annotated[list[StudioTask], _AS_LIST] = Field([], description="One an annotation.")


class StudioPrediction(BaseModel):
    result: list[dict[str, Any]]
    score: float | None = Field(description="How sure the least sure decision is.")
    model_version: str


class StudioPredictions(BaseModel):
    results: list[StudioPrediction]
