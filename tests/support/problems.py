"""Small seeded multi-label problems."""

import numpy as np

QUIRKS = ["plain", "duplicates", "constant labels", "nested labels", "binary", "equal rows", "tiny"]


def learnable(n=200, d=10, q=4, seed=0):
    """Non-negative features, and labels that follow them but for some noise."""
    generator = np.random.default_rng(seed)
    X = generator.random((n, d))
    leaning = X[:, np.arange(q) % d] + 0.3 * X[:, (np.arange(q) + 1) % d]
    return X, (leaning + 0.08 * generator.standard_normal((n, q)) > 0.75).astype(np.uint8)


def quirky(quirk, seed):
    generator = np.random.default_rng(seed)
    n = generator.integers(1, 4) if quirk == "tiny" else generator.integers(12, 40)
    X, Y = learnable(n, generator.integers(2, 7), generator.integers(3, 6), seed)
    if quirk == "duplicates":
        X[n // 2 :] = X[: n - n // 2]
    elif quirk == "constant labels":
        Y[:, 0], Y[:, 1], Y[:, 2] = 0, 1, np.arange(n) == 3
    elif quirk == "nested labels":
        Y[:, 1], Y[:, 2] = Y[:, 0], Y[:, 2] & Y[:, 0]
    elif quirk == "binary":
        X = (generator.random((n, 40)) < 0.06).astype(float)
    elif quirk == "equal rows":
        X[:] = X[0]
    return X, Y


def tags_of(Y, names="abcdefghijklmnopqrstuvwxyz"):
    return [[names[label] for label in np.flatnonzero(row)] for row in Y]


def mixed_records(n, seed=0):
    """Records with a number, a category and a text, and a tag that follows each."""
    generator = np.random.default_rng(seed)
    records, tags = [], []
    for amount, plan, topic in generator.integers([100, 3, 2], size=(n, 3)).tolist():
        words = [
            *generator.choice(["hello", "please", "today", "again"], 3),
            ["refund", "login"][topic],
        ]
        records.append({"amount": amount, "plan": "xyz"[plan], "body": " ".join(words)})
        tags.append(["large"] * (amount > 60) + ["paid"] * (plan == 0) + ["billing"] * (topic == 0))
    return records, tags


def embeddings(n, d=192, q=6, seed=0):
    """Rows of length 1 that share a direction, as a sentence model's do, and lean to a topic."""
    generator = np.random.default_rng(seed)
    common, *topics = generator.normal(size=(q + 1, d))
    Y = np.eye(q, dtype=np.uint8)[generator.integers(q, size=n)]
    X = common + 1.2 * Y @ topics + generator.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True), Y


def catalogue(n_rows, n_labels, seed=0):
    """Texts and their subjects. A subject has words of its own, of which one is its name."""
    words = [
        "".join(each)
        for each in np.random.default_rng(7).choice([*"bdfgklmnaeiou"], (9 * n_labels, 8))
    ]
    generator = np.random.default_rng(seed)
    subjects = (n_labels ** generator.random((n_rows, 2))).astype(int) - 1
    subjects[:, 0] = generator.permutation(n_rows) % n_labels
    texts = []
    for own in subjects.tolist():
        telling = [words[5 * u + k] for u in own for k in generator.permutation(5)[:3]]
        texts.append(" ".join([*telling, *generator.choice(words[-40:], 4)]))
    return texts, [sorted({words[5 * u] for u in own}) for own in subjects.tolist()]
