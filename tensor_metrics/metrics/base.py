"""The base of every metric: `update`, `forward` and `compute` over a tally."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Literal, get_args

from torch import Tensor
from torchmetrics.utilities import rank_zero_warn

from ..eager import eager
from ..fingerprint import recipe
from ..options import ScoreOptions, flag, one_of, score_dtype
from ..tokens.reader import Tokens
from ..tokens.tensors import integer_vector
from ..version import __version__
from .state import LedgerState
from .tally import Tally

Reduction = Literal["corpus", "mean", "none"]


class TorchMetricsOptions(ScoreOptions, total=False):
    compute_on_cpu: bool
    compute_with_cache: bool
    dist_sync_fn: Callable[..., Any] | None
    dist_sync_on_step: bool
    distributed_available_fn: Callable[[], bool] | None
    process_group: Any
    sync_on_compute: bool


class MetricOptions(TorchMetricsOptions, total=False):
    keep_samples: bool
    """Keep each row's statistics, which `sample_ids`, intervals and paired tests need."""


_PASSED_ON = TorchMetricsOptions.__optional_keys__ - ScoreOptions.__optional_keys__


@cache
def _likely_meant(keyword: str) -> list[str]:
    if keyword in ("mask", "predictions_mask"):
        return ["preds_mask"]
    if keyword in ("labels_mask", "references_mask"):
        return ["target_mask"]
    return get_close_matches(keyword, ("preds_mask", "target_mask", "sample_ids"), n=1, cutoff=0.85)


class TensorMetric(LedgerState):
    """A subclass counts a batch in `update`, hands that to `_add`, and scores a tally in `_score`."""

    is_differentiable = False
    higher_is_better: bool | None = True
    full_state_update = False
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    key: str
    """The metric's short name in signatures and logs."""
    reductions: ClassVar[tuple[str, ...]] = get_args(Reduction)
    _keeps_tokens: ClassVar[bool] = False

    def __init__(
        self,
        reduction: str,
        options: Mapping[str, Any],
        *,
        statistics: int,
        counted: Mapping[str, Any],
        scored: Mapping[str, Any],
    ) -> None:
        """`counted` holds the options that decide the `statistics` of a row, and `scored` the rest.

        `counted` identifies saved state, so for given options it must never change.
        """
        one_of("reduction", reduction, self.reductions)
        keep = (
            flag("keep_samples", options.get("keep_samples", False))
            or reduction == "none"
            or self._keeps_tokens
        )
        logs = (("samples", "sample_ids") if keep else ()) + (("tokens",) if self._keeps_tokens else ())
        passed_on = {name: options[name] for name in _PASSED_ON & options.keys()}
        super().__init__({"metric": self.key, **counted}, statistics, logs, **passed_on)
        self.reduction, self.keep_samples, self.score_dtype = reduction, keep, score_dtype(options)
        self._recipe = recipe({"metric": self.key, **counted, **scored, "reduction": reduction})

    @property
    def signature(self) -> str:
        """The options that decide the score, and the version: report it beside the score."""
        return f"{self._recipe}|version:{__version__}"

    def extra_repr(self) -> str:
        return self._recipe

    @abstractmethod
    def _score(self, total: Tally) -> Tensor:
        """The result for a tally, at full precision."""

    def _add(self, stats: Tensor, sample_ids: Tokens | None, tokens: Tensor | None = None) -> None:
        """Add a batch's `(rows, statistics)`. State changes only once nothing more can raise."""
        self._refuse_if_synced()
        device, ids = self._device, None
        if sample_ids is not None:
            if not self.keep_samples:
                raise ValueError(
                    f"sample_ids needs {type(self).__name__}(keep_samples=True), to find the repeats."
                )
            ids = integer_vector(sample_ids, "sample_ids", "each row's index in the data set").to(
                device, copy=True
            )
            if len(ids) != len(stats):
                raise ValueError(
                    f"sample_ids has {len(ids)} entries for {len(stats)} rows; expected one for each."
                )
        batch = Tally.of(
            stats.to(device), self.keep_samples, ids, None if tokens is None else tokens.to(device)
        )
        self._store(self._ledger.plus(batch, self._beside_other_ranks()))
        self.__dict__["_update_count"] += 1

    @eager
    def compute(self) -> Tensor:
        """The score of all that every rank has seen. Under DDP, call it on every rank.

        It is never cached: a rank that answered from a cache would leave the others waiting.
        """
        total = self._total()
        if not self._update_count and not total.sums[0]:
            rank_zero_warn(
                f"The ``compute`` method of metric {type(self).__name__} was called before the "
                "``update`` method, so it has nothing to score.",
                UserWarning,
            )
        return self._score(total).to(self.score_dtype)

    @eager
    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        """Add a batch as `update` does, and return the score of that batch alone."""
        state, before = self.__dict__, self._ledger
        settings = {name: state[name] for name in ("_to_sync", "_update_count")}
        self._store(self._empty())
        try:
            self.update(*args, **kwargs)
            state["_to_sync"] = self.dist_sync_on_step
            value, batch = self.compute(), self._ledger
        finally:
            self._store(before)
            state.update(settings)
        self._store(before.merged(batch, self._fingerprint))
        state.update(_update_count=settings["_update_count"] + 1, _forward_cache=value)
        return value

    def plot(self, val: Tensor | Sequence[Tensor] | None = None, ax: Any = None) -> Any:
        """Plot one result or several, by default that of `compute`. Needs matplotlib."""
        val = self.compute() if val is None else val
        return self._plot(val.float() if isinstance(val, Tensor) else [each.float() for each in val], ax)

    # TorchMetrics' wrappers count a batch that was refused, cache, and squeeze a vector of one.
    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        return update

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    def _filter_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        """A collection drops the keywords that a member lacks, which would hide a misspelt mask."""
        for keyword in kwargs:
            for meant in _likely_meant(keyword):
                if meant not in kwargs:
                    raise TypeError(
                        f"{type(self).__name__} got the keyword {keyword!r}. Did you mean {meant!r}?"
                    )
        return super()._filter_kwargs(**kwargs)
