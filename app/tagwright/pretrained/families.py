"""The models that run from their weights alone: BERT, and those that differ from it in details."""

import re
from typing import Any

# RoBERTa numbers its positions from 2, after the padding token, and its descendants follow it.
_FIRST_POSITIONS = {
    "bert": 0,
    "distilbert": 0,
    "roberta": 2,
    "xlm-roberta": 2,
    "camembert": 2,
    "mpnet": 2,
}
NAMES = "BERT, DistilBERT, RoBERTa, XLM-R, CamemBERT or MPNet"

_BERT_NAMES = {
    r"^(bert|distilbert|roberta|mpnet)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    r"\.(q_lin|attn\.q)\.": ".self.query.",
    r"\.(k_lin|attn\.k)\.": ".self.key.",
    r"\.(v_lin|attn\.v)\.": ".self.value.",
    r"\.(out_lin|attn\.o)\.": ".output.dense.",
    r"\.(sa_layer_norm|attention\.LayerNorm)\.": ".attention.output.LayerNorm.",
    r"\.ffn\.lin1\.": ".intermediate.dense.",
    r"\.ffn\.lin2\.": ".output.dense.",
    r"\.output_layer_norm\.": ".output.LayerNorm.",
}


def is_bert_like(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in _FIRST_POSITIONS
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def first_position(config: dict[str, Any]) -> int:
    return _FIRST_POSITIONS.get(config.get("model_type", ""), 0)


def bert_name(name: str) -> str:
    """What BERT calls a weight."""
    for pattern, replacement in _BERT_NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name
