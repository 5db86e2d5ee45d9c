"""The OpenAPI document.

Routes read their own bodies, so FastAPI cannot see their types. They declare them with `takes`,
and the schemas, errors, keys and examples are filled in here.
"""

from functools import cache
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from tagwright.api.examples import body_examples, parameter_example
from tagwright.api.http.problems import MEDIA_TYPE
from tagwright.schemas.params import PARAMS
from tagwright.schemas.problem import Problem

_BINARY = {"type": "string", "format": "binary"}
GIVES_ZIP: dict[str, Any] = {"content": {"application/zip": {"schema": _BINARY}}}
TAKES_BYTES = {
    "requestBody": {"required": True, "content": {"application/octet-stream": {"schema": _BINARY}}}
}

_REFERENCE = "#/components/schemas/{model}"
# `takes` adds the bodies, as the routes are declared.
_models: list[type[BaseModel]] = [Problem, *PARAMS.values()]
_ERRORS = {
    "422": "The input cannot be used. `detail` names the cause, the place and the fix.",
    "4XX": "A missing key (401, 403), thing (404) or body (408, 415), a conflict (409), "
    "or a limit (413, 429).",
    "5XX": "The store or a version is unavailable (503), or the disk is full (507).",
}


def takes(
    body: type[BaseModel] | None = None, *, form: type[BaseModel] | None = None
) -> dict[str, Any]:
    """`openapi_extra` for a route that reads a JSON body, a form with a file, or either."""
    content = {}
    if body is not None:
        _models.append(body)
        content["application/json"] = {"schema": _reference(body)}
    if form is not None:
        content["multipart/form-data"] = {"schema": _form_schema(form)}
    return {"requestBody": {"required": True, "content": content}}


def publish_openapi(app: FastAPI, root_path: str) -> None:
    """Replace the document's route by one that completes it, off the event loop."""
    document = cache(lambda: _completed(app.openapi()))
    path = str(app.openapi_url)
    app.router.routes[:] = [one for one in app.router.routes if getattr(one, "path", "") != path]

    @app.get(path, include_in_schema=False)
    def openapi() -> Response:
        return JSONResponse({**document(), "servers": [{"url": root_path or "/"}]})


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = components["schemas"]
    _, found = models_json_schema([(one, "validation") for one in _models], ref_template=_REFERENCE)
    schemas.update(found["$defs"])
    schemas["TrainRequest"]["properties"]["params"] = {
        "description": "Those of the chosen `algorithm`.",
        "anyOf": [_reference(params) for params in PARAMS.values()],
    }
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    examples = body_examples()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            own_examples = examples.get(operation["operationId"], {})
            _complete_operation(method, path, operation, own_examples)
    return document


def _complete_operation(
    method: str, path: str, operation: dict[str, Any], examples: dict[str, object]
) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["in"] == "path":
            if example := parameter_example(method, path, parameter["name"]):
                parameter["example"] = example
        else:
            parameter["schema"] = _not_null(parameter["schema"])
    if "/health/" not in path:
        operation["security"] = [{"key": []}]
    if examples:
        body = operation["requestBody"]["content"]["application/json"]
        body["examples"] = {name: {"value": value} for name, value in examples.items()}
    if path.startswith("/v2"):  # that protocol documents its own errors
        operation["responses"].pop("422", None)
        return
    for status, description in _ERRORS.items():
        content = {MEDIA_TYPE: {"schema": _reference(Problem)}}
        operation["responses"][status] = {"description": description, "content": content}


def _form_schema(form: type[BaseModel]) -> dict[str, Any]:
    fields = form.model_json_schema()["properties"]
    fields.get("params", {})["description"] = "The algorithm's parameters, as JSON."
    properties = {"file": _BINARY} | {name: _form_field(field) for name, field in fields.items()}
    required = [] if "dataset" in properties else ["file"]
    return {"type": "object", "properties": properties, "required": required}


def _form_field(schema: dict[str, Any]) -> dict[str, Any]:
    """Swagger UI makes up a value for a field with no default, which would override a guess.

    So such a field defaults to the empty string, which the server takes as left out.
    """
    field = _not_null(schema)
    if "default" in field and "type" in field:
        return field
    text = {"type": "string", "default": field.get("default", "")}
    if field.get("type") == "boolean":
        text["enum"] = ["", "true", "false"]
    elif "enum" in field:
        text["enum"] = ["", *map(str, field["enum"])]
    return text | {key: field[key] for key in ("title", "description") if key in field}


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Forms, queries and headers have no null: there a field is left out instead."""
    schema = {key: value for key, value in schema.items() if value is not None}
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    if len(choices) == 1:
        del schema["anyOf"]
        return {**choices[0], **schema}
    return schema


def _reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}
