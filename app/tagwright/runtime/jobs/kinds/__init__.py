"""The kinds of job, by stored name. Queued jobs outlast an upgrade, so a name stays for good."""

from tagwright.runtime.jobs.kinds.evaluate import Evaluate
from tagwright.runtime.jobs.kinds.train import Train
from tagwright.runtime.jobs.tasks import OpenTask

KINDS: dict[str, OpenTask] = {"train": Train, "evaluate": Evaluate}
