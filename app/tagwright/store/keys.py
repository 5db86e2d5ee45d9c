"""Ids, and the names of the files that they stand for."""

import re
from uuid import uuid4

BUNDLES = "bundles"
DATASETS = "datasets"
MARKER = "tagwright-store.json"

_ID = "[0-9a-f]{32}"


def new_id() -> str:
    return uuid4().hex


def is_id(text: str) -> bool:
    return re.fullmatch(_ID, text) is not None


def bundle_key(bundle_id: str) -> str:
    return f"{BUNDLES}/{bundle_id}.zip"


def dataset_key(dataset_id: str) -> str:
    return f"{DATASETS}/{dataset_id}.zip"


def is_own_key(key: str) -> bool:
    """Whether the store could have written this file. No other file is ever removed."""
    return re.fullmatch(rf"({BUNDLES}|{DATASETS})/{_ID}\.zip", key) is not None
