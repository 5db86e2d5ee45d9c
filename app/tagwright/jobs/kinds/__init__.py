"""The kinds of job, by stored name. Queued jobs outlast an upgrade, so a name stays for good."""

from tagwright.jobs.kinds.evaluate import Evaluate
from tagwright.jobs.kinds.retrain import Retrain
from tagwright.jobs.kinds.train import Train
from tagwright.jobs.tasks import OpenTask

KINDS: dict[str, OpenTask] = {"train": Train, "train.again": Retrain, "evaluate": Evaluate}
