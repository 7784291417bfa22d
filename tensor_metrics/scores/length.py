"""The length of the predictions."""

from torch import Tensor

from ..batch.batch import Batch
from ..forms.metric import ScoreMetric
from ..score import MeanScore


class Length(MeanScore):
    higher_is_better = None
    upper_bound = None
    reads_target = False
    num_statistics = 1
    signed = False

    def count(self, batch: Batch) -> Tensor:
        return batch.preds_stream().lengths[:, None]

    def score(self, statistics: Tensor) -> Tensor:
        return statistics[..., 0].double()


class TensorLength(ScoreMetric):
    """The mean number of kept tokens in a prediction, so without padding and EOS. It ignores the target."""

    score_type = Length
