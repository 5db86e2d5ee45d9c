"""BiLAS for many labels: each row gets a shortlist, and the vote is held among those labels.

This extends the paper. `retrieval` finds a row's candidates, through its `neighbours` and the
labels' names. Each label has a classifier of its own, the `stack` turns all of that into log-odds,
and `model` holds the vote.
"""
