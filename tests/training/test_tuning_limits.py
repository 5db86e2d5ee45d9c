"""What `fine_tune` refuses, none of which needs PyTorch."""

import pytest

import tagwright
from tagwright.errors import InvalidInputError
from tagwright.pretrained import table
from tagwright.readers import read_inline
from tagwright.schemas.spec import TrainSpec
from tagwright.training import check_trainable
from tests.support.tickets import tickets

ROWS = {"texts": [row["text"] for row in tickets()], "labels": [row["tags"] for row in tickets()]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs an `encoder`"),
        ({"encoder": "english", "shortlist": 2}, "would get a shortlist"),
        ({"encoder": "english"}, r"tagwright\[tuning\]"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_download(monkeypatch, options, cause):
    monkeypatch.setattr(table, "_TUNING_EXTRA", ("a_package_that_is_not_installed",))
    with pytest.raises(InvalidInputError, match=cause):
        tagwright.train(**ROWS, fine_tune=True, **options)


def test_tuning_and_the_encoders_size_count_toward_a_jobs_memory():
    dataset, tuned = read_inline(**ROWS), TrainSpec(encoder="english", fine_tune=True)
    check_trainable(dataset, TrainSpec(encoder="english"), memory_limit=2**30)
    check_trainable(dataset, tuned, memory_limit=2**31)
    for limits in ({"memory_limit": 2**30}, {"memory_limit": 2**31, "encoder_bytes": 2**29}):
        with pytest.raises(InvalidInputError, match="Leave out `fine_tune`"):
            check_trainable(dataset, tuned, **limits)
