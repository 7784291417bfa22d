"""Exact, fast BLEU, ROUGE and their relatives on token-ID tensors, as TorchMetrics modules."""

from . import functional, rewards, text
from .huggingface import TrainerMetrics
from .kernels.backend import use_backend
from .metrics.bleu import TensorBLEU
from .metrics.distinct import TensorDistinct
from .metrics.dureader import TensorDuReaderBLEU
from .metrics.gleu import TensorGLEU
from .metrics.meteor import TensorMETEOR
from .metrics.pool_bleu import TensorPoolBLEU
from .metrics.rouge import TensorROUGE
from .metrics.self_bleu import TensorSelfBLEU
from .significance import paired_test
from .version import __version__

__all__ = [
    "TensorBLEU",
    "TensorDistinct",
    "TensorDuReaderBLEU",
    "TensorGLEU",
    "TensorMETEOR",
    "TensorPoolBLEU",
    "TensorROUGE",
    "TensorSelfBLEU",
    "TrainerMetrics",
    "__version__",
    "functional",
    "paired_test",
    "rewards",
    "text",
    "use_backend",
]
