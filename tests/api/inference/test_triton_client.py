"""The real Triton client, on a socket."""

from contextlib import closing

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.server import songs
from tests.support.tickets import tickets

FIRST_OUTPUTS = ["labels", "gamma", "gamma_threshold", "probabilities", "label_names"]
OUTPUTS = [*FIRST_OUTPUTS, "familiarity", "novel", "review", "automatic", "corrected"]
ROWS = np.random.default_rng(0).integers(0, 16, (5, 128)).astype(float)
both_forms = pytest.mark.parametrize("binary", [False, True], ids=["json", "binary"])


@pytest.fixture(scope="module")
def triton(server):
    with closing(InferenceServerClient(server.url.removeprefix("http://"))) as client:
        yield client


def tensor(name, values, binary=True):
    made = InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def assert_matches_predict(result, server, **body):
    expected = server.http.post("/predict", json=body).json()
    assert result.get_response()["model_version"] == str(expected["version"])
    names = [n.decode() if isinstance(n, bytes) else n for n in result.as_numpy("label_names")]
    assert result.as_numpy("labels").shape == (len(expected["predictions"]), len(names))
    for row, prediction in enumerate(expected["predictions"]):
        assert set(np.compress(result.as_numpy("labels")[row], names)) == set(prediction["labels"])
        for output in ("gamma", "probabilities"):
            scores = dict(zip(names, result.as_numpy(output)[row], strict=True))
            assert scores == pytest.approx(prediction[output], abs=1e-4)
        threshold = result.as_numpy("gamma_threshold")[row]
        assert threshold == pytest.approx(prediction["gamma_threshold"], abs=1e-4)
        assert result.as_numpy("familiarity")[row] == pytest.approx(prediction["familiarity"])
        assert result.as_numpy("novel")[row] == prediction["novel"]
        held_back = np.compress(result.as_numpy("review")[row], names)
        assert set(held_back) == set(prediction.get("review", ()))
    cut = result.get_response().get("parameters", {}).get("precision_cut")
    assert cut == expected.get("precision_cut")


def test_health_and_metadata(triton):
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert triton.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert triton.is_model_ready("demo")
    assert triton.is_model_ready("demo", "1")
    assert not triton.is_model_ready("demo", "99")
    assert not triton.is_model_ready("nowhere")
    metadata = triton.get_model_metadata("demo")
    assert metadata == triton.get_model_metadata("demo", metadata["versions"][0])
    assert metadata["inputs"] == [{"name": "features", "datatype": "FP64", "shape": [-1, 128]}]
    result = triton.infer("demo", [tensor("features", ROWS)])
    for described, name in zip(metadata["outputs"], OUTPUTS, strict=True):
        output = result.get_output(name)
        assert output["datatype"] == described["datatype"]
        assert output["shape"] == [len(ROWS) if n == -1 else n for n in described["shape"]]


@both_forms
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("version", ["", "1", "production"])
def test_features_give_what_predict_gives(triton, server, binary, dtype, version):
    inputs = [tensor("features", ROWS.astype(dtype), binary)]
    outputs = [InferRequestedOutput(name, binary_data=binary) for name in OUTPUTS]
    result = triton.infer("demo", inputs, version, outputs, request_id="42")
    assert result.get_response()["id"] == "42"
    assert all(("data" not in output) == binary for output in result.get_response()["outputs"])
    assert_matches_predict(result, server, model="demo", features=ROWS.tolist())


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_parameters_choose_the_labels_of_a_compressed_request(triton, server, compression):
    options = {"decision": "gamma", "min_labels": 3}
    result = triton.infer(
        "demo",
        [tensor("features", ROWS)],
        parameters=options,
        priority=1,
        request_compression_algorithm=compression,
    )
    assert_matches_predict(result, server, model="demo", features=ROWS.tolist(), **options)


def test_precision_sends_the_labels_of_novel_rows_to_review(triton, server):
    texts = ["I forgot my password", "I was charged twice"]
    inputs = [tensor("texts", np.array(texts, object))]
    options = {"precision": 0.8, "min_familiarity": 1.0}
    result = triton.infer("demo-tickets", inputs, parameters=options)
    assert result.as_numpy("review").any()
    assert_matches_predict(result, server, model="demo-tickets", texts=texts, **options)


def test_texts_in_any_script(triton, server):
    rows = tickets(rename={"login": "ログイン"})
    server.train(
        model="v2-texts", texts=[r["text"] for r in rows], labels=[r["tags"] for r in rows]
    )
    texts = ["password reset fails 😞", "", "the parcel never arrived"]
    for binary, shape in [(False, (3,)), (True, (3,)), (True, (3, 1))]:
        values = np.array(texts, object).reshape(shape)
        result = triton.infer("v2-texts", [tensor("texts", values, binary)])
        assert_matches_predict(result, server, model="v2-texts", texts=texts)


def test_mixed_columns_are_one_tensor_each(triton, server):
    records = [{name: row[name] for name in ("text", "plan", "seats")} for row in tickets()]
    server.train(model="v2-mixed", records=records, labels=[row["tags"] for row in tickets()])
    inputs = []
    for position, described in enumerate(triton.get_model_metadata("v2-mixed")["inputs"]):
        dtype = object if described["datatype"] == "BYTES" else float
        values = np.array([record[described["name"]] for record in records[:4]], dtype)
        inputs.append(tensor(described["name"], values, binary=position != 1))
    result = triton.infer("v2-mixed", inputs)
    assert_matches_predict(result, server, model="v2-mixed", records=records[:4])
    with pytest.raises(InferenceServerException, match="missing key"):
        triton.infer("v2-mixed", inputs[:2])


@both_forms
def test_nan_is_a_missing_value_only_on_request(triton, server, binary):
    values = ROWS.copy()
    values[2, 7] = np.nan
    inputs = [tensor("features", values, binary)]
    with pytest.raises(InferenceServerException, match="row 2, column 7"):
        triton.infer("demo", inputs)
    result = triton.infer("demo", inputs, parameters={"nan_is_missing": True})
    features = np.where(np.isnan(values), None, values).tolist()
    assert_matches_predict(result, server, model="demo", features=features)


def test_a_version_too_small_to_calibrate_has_no_probabilities(triton, server):
    server.train(model="v2-tiny", features=songs(2)["features"], labels=[["a"], ["b"]])
    inputs = [tensor("features", np.ones((1, 4)))]
    offered = [output["name"] for output in triton.get_model_metadata("v2-tiny")["outputs"]]
    given = [output["name"] for output in triton.infer("v2-tiny", inputs).get_response()["outputs"]]
    assert offered == given == [name for name in FIRST_OUTPUTS if name != "probabilities"]
    with pytest.raises(InferenceServerException, match="no output 'probabilities'"):
        triton.infer("v2-tiny", inputs, outputs=[InferRequestedOutput("probabilities")])
