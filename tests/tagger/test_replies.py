import msgspec
import numpy as np
import pytest

from tagwright.tagger.decision import Decided
from tagwright.tagger.replies import row_replies
from tagwright.tagger.scores import Scores


@pytest.mark.parametrize("max_scores", [None, 0, 2])
@pytest.mark.parametrize(
    "name", ["sad", "label_0", "__init__", "茶 & <é>", 'a "b"', "a\\b", "a\tb"]
)
def test_a_reply_that_is_made_to_encode_has_the_bytes_of_a_plain_one(name, max_scores):
    gamma, probabilities = np.random.default_rng(0).random((2, 5, 3))
    chosen, names = probabilities > 0.5, ["calm", name, "happy"]
    scores = Scores(gamma, np.zeros(5), probabilities)
    decided = Decided(scores, "probability", None, chosen, chosen, None)
    plain, quick = (row_replies(decided, names, max_scores, each) for each in (False, True))
    assert msgspec.json.encode(quick) == msgspec.json.encode(plain)
