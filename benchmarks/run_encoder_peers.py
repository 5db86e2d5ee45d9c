"""Runs one peer of `benchmarks.encoders` in its own environment.

Its arguments are a task and a JSON file, which holds the question and is replaced by the answer.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path


def vectors(prefixes: dict[str, str], texts: list[str]) -> dict:
    from sentence_transformers import SentenceTransformer

    answers = {}
    for model, prefix in prefixes.items():
        encoder = SentenceTransformer(model, device="cpu")
        found = encoder.encode([prefix + text for text in texts], normalize_embeddings=True)
        answers[model] = {"vectors": found.tolist(), "window": encoder.max_seq_length}
    return answers


def fastembed(model: str, texts: list[str], threads: int) -> dict:
    """Its best time over a few sizes of batch."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(model, PoolingType.MEAN, True, ModelSource(hf=model), dim=384)
    encoder, seconds = TextEmbedding(model, cache_dir="cache", threads=threads), []
    # The export's tokenizer pads every text to 128 tokens, which would be unfair to it.
    encoder.model.tokenizer.enable_padding()
    for size in (1, 8, 256):
        started = time.perf_counter()
        list(encoder.embed(texts, batch_size=size))
        seconds.append(time.perf_counter() - started)
    return {"seconds": min(seconds)}


def setfit(
    model: str, texts: list[str], labels: list[list[int]], test: list[str], iterations: int
) -> dict:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    classifier = SetFitModel.from_pretrained(model, multi_target_strategy="one-vs-rest")
    arguments = TrainingArguments(num_iterations=iterations, save_strategy="no", report_to="none")
    rows = Dataset.from_dict({"text": texts, "label": labels})
    started = time.perf_counter()
    Trainer(model=classifier, args=arguments, train_dataset=rows).train()
    seconds = time.perf_counter() - started
    # Its default head is too strongly penalised for rare labels, so others are tried as well.
    heads = [classifier.predict_proba(test).tolist()]
    known, new = classifier.encode(texts), classifier.encode(test)
    for C, weights in product((1, 10, 100, 1000), (None, "balanced")):
        head = OneVsRestClassifier(LogisticRegression(C=C, class_weight=weights, max_iter=1000))
        heads.append(head.fit(known, labels).predict_proba(new).tolist())
    return {"seconds": seconds, "probabilities": heads}


if __name__ == "__main__":
    task, exchange = sys.argv[1], Path(sys.argv[2])
    run = {"vectors": vectors, "fastembed": fastembed, "setfit": setfit}[task]
    exchange.write_text(json.dumps(run(**json.loads(exchange.read_text()))))
