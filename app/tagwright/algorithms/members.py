"""The table of members. A new one is a module with a `Member` and a `Learner`, entered here."""

from tagwright.algorithms.bilas.learner import BilasLearner
from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.kernel_ridge import KernelLearner, KernelModel
from tagwright.algorithms.linear import LinearLearner, LinearModel
from tagwright.algorithms.member import Learner
from tagwright.algorithms.shortlist.model import ShortlistModel
from tagwright.algorithms.sparse_linear import SparseLinearModel
from tagwright.algorithms.tmlc.learner import TmlcLearner
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.algorithms.trees import Forest, TreesLearner
from tagwright.algorithms.tuned_head import NETWORK, TunedHead, TunedHeadLearner

# A stack fits them in this order, and reports the first one's Γ.
MEMBERS: dict[str, type[Learner]] = {
    "bilas": BilasLearner,
    "kernel": KernelLearner,
    "linear": LinearLearner,
    "trees": TreesLearner,
    "tmlc": TmlcLearner,
}
# A tuned encoder's head joins any stack, but learns nothing from features.
LEARNERS = MEMBERS | {NETWORK: TunedHeadLearner}
# What a bundle can hold, told apart by each class's tag.
StoredMember = (
    PairModel
    | KernelModel
    | LinearModel
    | SparseLinearModel
    | Forest
    | TopicModel
    | ShortlistModel
    | TunedHead
)
