"""Each algorithm's parameters. One that is left out takes the service's default."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from tagwright.schemas.base import Request

Algorithm = Literal["bilas", "tmlc", "auto"]
MemberName = Literal["bilas", "tmlc", "linear", "kernel", "trees"]
Budget = Annotated[int, Field(ge=2, le=10**9)] | Literal["auto"] | None
_Weight = Annotated[float, Field(ge=0, le=1e6)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Steps = Annotated[int, Field(ge=1, le=10_000)]


class Params(Request):
    model_config = ConfigDict(strict=True)


class BilasParams(Params):
    t: float = Field(0.1, ge=0, le=1, description="Weight of separability against dispersion.")
    r: float = Field(
        0.5,
        gt=0,
        le=1,
        description="Share of a pair's smaller side to keep. Left out, it may be 1 on sparse data.",
    )
    learner: Literal["svm", "ridge"] = Field("ridge", description="The paper's is `svm`.")
    C: Annotated[float, Field(ge=1e-20, le=1e20)] | Literal["auto"] = Field(
        "auto", description="Inverse penalty. `auto`: 1 for `svm`, picked by trial for `ridge`."
    )
    balance: _Share | Literal["auto"] = Field(
        "auto", description="Share of its sides' imbalance that a pair's vote ignores."
    )
    pooling: _Share | Literal["auto"] = Field(
        "auto", description="Share of a pair's vote that comes from its labels' virtual pairs."
    )
    align: bool | Literal["auto"] = Field(
        "auto", description="Let a label beat the virtual one where the default rule gives it."
    )
    linear: bool | Literal["auto"] = Field(
        "auto", description="Let a linear margin join the probabilities. `auto`: on sparse data."
    )
    selection: Literal["ranked", "random"] = "ranked"
    voting: Literal["weighted", "uniform"] = "weighted"
    max_candidates: Budget = Field("auto", description="Rows that may become prototypes.")
    max_prototypes: Budget = Field("auto", description="Prototypes for one pair of labels.")
    max_pairs: Annotated[int, Field(ge=0, le=10**9)] | Literal["auto"] | None = Field(
        "auto", description="Pairs of real labels that get a classifier of their own."
    )


class TmlcParams(Params):
    n_topics: Annotated[int, Field(ge=2, le=1000)] | Literal["auto"] = "auto"
    topic_sparsity: _Weight = Field(0.1, description="λ")
    label_coupling: _Weight = Field(0.001, description="σ")
    self_weight: float = Field(0.5, ge=0, le=1, description="ι")
    sign_consistency: _Weight = Field(0.01, description="α")
    sample_sparsity: _Weight = Field(0.1, description="β")
    reinfer_topics: bool = True
    fit_steps: _Steps = 100
    topic_steps: _Steps = 100
    sample_steps: _Steps = 50
    max_samples: Budget = Field("auto", description="Training rows kept for prediction.")
    search: bool = Field(
        False, description="Pick those of λ, σ, α and β that are not given from the paper's grid."
    )


class AutoParams(Params):
    members: list[MemberName] | None = Field(
        None, description="What may be tried; all by default. BiLAS is always a member."
    )
    effort: Literal["low", "normal", "high"] = "normal"


PARAMS: dict[str, type[Params]] = {"bilas": BilasParams, "tmlc": TmlcParams, "auto": AutoParams}
