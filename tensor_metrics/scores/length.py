"""The length of the predictions."""

from torch import Tensor

from ..adapters.metric import MeanMetric
from ..adapters.parameters import with_options
from ..inputs.batch import Batch


@with_options
class TensorLength(MeanMetric):
    """The mean number of kept tokens in a prediction, so without padding and EOS. It ignores the target."""

    key = "length"
    higher_is_better = None
    plot_upper_bound = None
    _reads_target = False
    _sums_scores = True

    def _statistics(self) -> int:
        return 1

    def _count(self, batch: Batch) -> Tensor:
        return batch.preds_stream(self._units).lengths[:, None]

    def _formula(self, stats: Tensor) -> Tensor:
        return stats[..., 0].double()
