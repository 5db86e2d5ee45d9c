"""Train and predict with whichever Tagwright is on the path, for `beside_release`."""

import pickle
import sys
import time

import tagwright

results = []
for training, test in pickle.load(sys.stdin.buffer):
    started = time.perf_counter()
    tagger = tagwright.train(**training)
    seconds = time.perf_counter() - started
    given = [row.labels for row in tagger.predict(**test, max_scores=1).predictions]
    results.append((given, seconds))
pickle.dump(results, sys.stdout.buffer)
