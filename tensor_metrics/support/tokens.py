"""The type of the predictions and references that every public call takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

Tokens = Tensor | np.ndarray | Sequence[Any] | Mapping[Any, Any]
"""A padded tensor or array of IDs, or a list of rows: of IDs, of words or, with `tokenize`, strings."""
