"""Ids, and the names of the files that they stand for."""

import re
from uuid import uuid4

BUNDLES = "bundles"
DATASETS = "datasets"
EMBEDDINGS = "embeddings"
MARKER = "tagwright-store.json"
DIGEST_DIGITS = 12

_ID = "[0-9a-f]{32}"


def new_id() -> str:
    return uuid4().hex


def new_file_id(digest: str) -> str:
    """It ends as its content's digest begins, which is how an equal file is found.

    The rest is random. If the digest alone named a file, one that was being removed for lack of a
    record could be taken up by a new record at the same moment.
    """
    return new_id()[:-DIGEST_DIGITS] + digest[:DIGEST_DIGITS]


def is_id(text: str) -> bool:
    return re.fullmatch(_ID, text) is not None


def bundle_key(bundle_id: str) -> str:
    return f"{BUNDLES}/{bundle_id}.zip"


def dataset_key(dataset_id: str) -> str:
    return f"{DATASETS}/{dataset_id}.zip"


def embeddings_key(bundle_id: str) -> str:
    return f"{EMBEDDINGS}/{bundle_id}.npz"


def is_own_key(key: str) -> bool:
    """Whether this could be a file that a record names. No other is ever set aside."""
    return re.fullmatch(rf"({BUNDLES}|{DATASETS})/{_ID}\.zip", key) is not None
