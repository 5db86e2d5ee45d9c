"""Ids that are decoded a run at a time."""

import json

import pytest

from tagwright.api.routes.predict import _Question
from tagwright.errors import InvalidInputError
from tagwright.settings import Settings


@pytest.mark.parametrize("place", [3, 54_321])
def test_a_bad_id_is_named_by_its_place_in_the_whole_list(place):
    ids = list(range(60_000))
    ids[place] = 1.5
    raw = json.dumps({"features": [[0]] * len(ids), "ids": ids}).encode()
    with pytest.raises(InvalidInputError, match=rf"ids\.{place}\b"):
        _Question(raw, Settings())
