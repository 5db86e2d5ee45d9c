"""Prints what a program may rely on, one fact a line, for whichever `tagwright` it imports.

With `--own`, a module's names are only those that it defines, since what it imports may change.
"""

import ast
import inspect
import json
import pkgutil
import sys
from importlib import import_module
from typing import Literal, Unpack, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typer.main import get_command

import tagwright
import tagwright.schemas
from tagwright.cli import build_app
from tagwright.errors import TagwrightError

OWN_ONLY = "--own" in sys.argv
# Replies that the released client refuses whole if one of these fields has a new value.
CLOSED_LISTS = ("kind", "status", "algorithm", "decision", "role", "type", "method")


def module_facts(module):
    names = _defined_names(module) if OWN_ONLY else vars(module)
    for name in names:
        if not name.startswith("_"):
            yield from facts(f"{module.__name__}.{name}", getattr(module, name))


def facts(place, thing):
    yield place
    if inspect.isfunction(thing):
        yield from _signature_facts(place, thing)
    elif inspect.isclass(thing) and _is_ours(thing):
        yield from _class_facts(place, thing)
    elif get_origin(thing) is Literal:
        yield from (f"{place} takes {value!r}" for value in get_args(thing))


def command_facts(place, command):
    yield place
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            is_option = flag.startswith("-")
            yield f"{place} {flag if is_option else parameter.metavar}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_facts(f"{place} {name}", inner)


def _defined_names(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.Assign):
            yield from (target.id for target in node.targets)
        elif isinstance(node, ast.AnnAssign):
            yield node.target.id
        elif isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name


def _is_ours(thing):
    return thing.__module__.startswith("tagwright")


def _class_facts(place, kind):
    if issubclass(kind, BaseModel):
        yield from _field_facts(place, kind)
    if issubclass(kind, TagwrightError):
        yield f"{place} has the code {kind.code}"
        yield from (f"{place} is a {base.__name__}" for base in kind.__mro__)
    for owner in filter(_is_ours, kind.__mro__):
        for name, member in vars(owner).items():
            # A Tagger is made by `train` or `load`, never by its constructor.
            is_constructor = name == "__init__" and kind.__name__ != "Tagger"
            if not (is_constructor or name[0] != "_"):
                continue
            if inspect.isfunction(member) or isinstance(member, property | classmethod):
                yield from facts(f"{place}.{name}", getattr(kind, name))


def _field_facts(place, kind):
    is_input = kind.model_config.get("extra") == "forbid"
    for name, field in kind.model_fields.items():
        yield f"{place}.{name}"
        if not field.is_required():
            yield f"{place}.{name} may be left out"
        if is_input:
            yield from (f"{place}.{name} takes {value!r}" for value in _choices(field.annotation))
        elif name in CLOSED_LISTS:
            yield f"{place}.{name} is one of {sorted(_choices(field.annotation))}"
    if is_input:
        required = [name for name, field in kind.model_fields.items() if field.is_required()]
        yield f"{place} requires {sorted(required)}"


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [value for part in get_args(annotation) for value in _choices(part)]


def _signature_facts(place, function):
    required = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if get_origin(parameter.annotation) is Unpack:
            [keywords] = get_args(parameter.annotation)
            yield from (f"{place}({name}=)" for name in get_type_hints(keywords))
            continue
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        yield f"{place}({parameter.name}=)"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{place} takes {parameter.name} at {position}"
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        elif parameter.default is not None:
            yield f"{place}({parameter.name}) defaults to {parameter.default!r}"
    yield f"{place} requires {required}"


def main():
    found = list(command_facts("tagwright", get_command(build_app())))
    for name in tagwright.__all__:
        found += facts(f"tagwright.{name}", getattr(tagwright, name))
    schemas = pkgutil.iter_modules(tagwright.schemas.__path__, "tagwright.schemas.")
    for name in ("tagwright.errors", "tagwright.settings", *(module.name for module in schemas)):
        found += module_facts(import_module(name))
    print(json.dumps({"package": tagwright.__file__, "result": found}))


main()
