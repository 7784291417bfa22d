"""Exact, fast BLEU, ROUGE and their relatives on token-ID tensors, as TorchMetrics modules."""

from . import functional, rewards, text
from .batch.batch import Batch
from .forms.collection import MetricCollection
from .forms.comparisons import Comparison, compare, paired_test
from .forms.function import corpus_function, sentence_function
from .forms.metric import ScoreMetric
from .forms.report import Report, report
from .integrations.huggingface.trainer_metrics import TrainerMetrics
from .kernels.backend import use_backend
from .score import MeanScore, Score, SetScore
from .scores.bleu import TensorBLEU
from .scores.cider import TensorCIDEr
from .scores.diversity import TensorDistinct, TensorSelfBLEU
from .scores.dureader import TensorDuReaderBLEU
from .scores.error_rate import TensorErrorRate
from .scores.gleu import TensorGLEU
from .scores.length import TensorLength
from .scores.meteor import TensorMETEOR
from .scores.pool_bleu import TensorPoolBLEU
from .scores.rouge import TensorROUGE
from .state.fixed_point import from_fixed_point, to_fixed_point
from .support.version import __version__
from .text import (
    TextBLEU,
    TextCER,
    TextCHRF,
    TextCIDEr,
    TextExactMatch,
    TextF1,
    TextMETEOR,
    TextROUGE,
    TextTER,
    TextWER,
)

__all__ = [
    "Batch",
    "Comparison",
    "MeanScore",
    "MetricCollection",
    "Report",
    "Score",
    "ScoreMetric",
    "SetScore",
    "TensorBLEU",
    "TensorCIDEr",
    "TensorDistinct",
    "TensorDuReaderBLEU",
    "TensorErrorRate",
    "TensorGLEU",
    "TensorLength",
    "TensorMETEOR",
    "TensorPoolBLEU",
    "TensorROUGE",
    "TensorSelfBLEU",
    "TextBLEU",
    "TextCER",
    "TextCHRF",
    "TextCIDEr",
    "TextExactMatch",
    "TextF1",
    "TextMETEOR",
    "TextROUGE",
    "TextTER",
    "TextWER",
    "TrainerMetrics",
    "__version__",
    "compare",
    "corpus_function",
    "from_fixed_point",
    "functional",
    "paired_test",
    "report",
    "rewards",
    "sentence_function",
    "text",
    "to_fixed_point",
    "use_backend",
]
