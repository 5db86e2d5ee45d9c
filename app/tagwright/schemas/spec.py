"""How a model is to be trained, apart from its data and its place in a store."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tagwright.errors import InvalidInputError
from tagwright.schemas.base import Request
from tagwright.schemas.params import PARAMS, Algorithm
from tagwright.schemas.scheme import Description, LabelScheme

Scaling = Literal["auto", "minmax", "standard", "rank", "tfidf", "unit", "none"]
Objective = Literal["micro_f1", "macro_f1", "example_f1", "hamming"]

TMLC_HAS_NO_SHORTLIST = "tmlc relates every label to every other, so it cannot use a shortlist."

_LONGEST = 1000
_WORDS = {"false": False, "null": None}


class TrainSpec(Request):
    algorithm: Algorithm = "bilas"
    params: dict[str, Any] = Field(default_factory=dict)
    scaling: Scaling = "auto"
    optimize: Objective = Field("micro_f1", description="What the cuts are tuned for.")
    seed: int = Field(0, ge=0, lt=2**32)
    description: Annotated[str, Field(max_length=2000)] | None = None
    min_label_count: int = Field(1, ge=1, lt=2**31, description="Rarer labels are dropped.")
    ignore_labels: list[str] = Field(default_factory=list, description="Labels to drop.")
    label_map: dict[str, str] = Field(
        default_factory=dict, description="New names. Labels that get one name are merged."
    )
    label_descriptions: dict[str, Description] = Field(
        default_factory=dict,
        description="A phrase by label, which text models use as evidence. A label may be new.",
    )
    scheme: LabelScheme | None = Field(
        None, description="Aliases, parents and groups. The three options above add to it."
    )
    clean_text: bool = Field(True, description="Set aside markup, quoted mail and signatures.")
    trusted_columns: list[str] = Field(
        default_factory=list, description="Columns that name the labels, and that new rows do have."
    )
    encoder: Annotated[str, Field(min_length=1, max_length=64)] | None = Field(
        None, description="A pretrained text model, by its name in `GET /encoders`."
    )
    fine_tune: bool = Field(
        False,
        description="Also train the encoder on the rows. This is more accurate, takes minutes, and "
        "needs the extra `tuning` where jobs run.",
    )
    shortlist: int | Literal[False] | None = Field(
        None,
        description="Score only this many labels a row; false scores all. Left out, about 100 "
        "are scored where there are more than 1,000.",
    )
    audit: bool = Field(False, description="Hold every row out once, so that all can be suspects.")
    snippets: bool = Field(True, description="Keep the start of training texts, to show them.")

    @field_validator("encoder", mode="before")
    @classmethod
    def _a_name_or_null(cls, value: object) -> object:
        """A form can say null only as text, and a retraining needs it to remove an encoder."""
        return None if value == "null" else value

    @field_validator("shortlist", mode="before")
    @classmethod
    def _a_length_or_false(cls, value: object) -> object:
        """A form's fields come as text."""
        if isinstance(value, str):
            value = int(value) if value.strip().isdecimal() else _WORDS.get(value.lower(), value)
        if value is None or value is False or (type(value) is int and 1 <= value <= _LONGEST):
            return value
        raise ValueError(f"Give a whole number from 1 to {_LONGEST:,}, or false for none")

    @model_validator(mode="after")
    def _suit_the_algorithm(self) -> Self:
        try:
            PARAMS[self.algorithm].parse(self.params)
        except InvalidInputError as error:
            raise ValueError(f"params of {self.algorithm}: {error.detail}") from None
        if self.fine_tune and self.encoder is None:
            raise ValueError("`fine_tune` needs an `encoder` to tune, such as english.")
        if self.algorithm == "tmlc" and self.shortlist:
            raise ValueError(
                f"{TMLC_HAS_NO_SHORTLIST} Leave out `shortlist`, or use bilas or auto."
            )
        if self.algorithm == "tmlc" and self.scaling == "standard":
            raise ValueError(
                "tmlc needs features of 0 or more, and `standard` scaling makes some negative. "
                "Use `minmax` or `auto`."
            )
        return self
