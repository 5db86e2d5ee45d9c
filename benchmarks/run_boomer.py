"""Fit BOOMER on one core and save its scores: run_boomer.py DATA.npz SCORES.npy PARAMS_JSON."""

import json
import sys

import numpy as np
from mlrl.boosting import BoomerClassifier
from scipy.sparse import csr_array


def main(given: str, result: str, params: str) -> None:
    data = np.load(given)
    model = BoomerClassifier(
        parallel_rule_refinement="false",
        parallel_statistic_update="false",
        parallel_prediction="false",
        **json.loads(params),
    )
    form = csr_array if (data["X"] != 0).mean() < 0.25 else np.asarray
    model.fit(form(data["X"]), data["Y"])
    np.save(result, model.predict_proba(form(data["new"])))


if __name__ == "__main__":
    main(*sys.argv[1:])
