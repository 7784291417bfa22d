"""Refuses a batch that reuses a sample ID for a different row, as soon as the batch arrives."""

from .metric_state import MetricState


class SampleIdGuard:
    """`compute` makes the same check, but by then the bad batch could no longer be left out."""

    def __init__(self) -> None:
        self._hash_by_id: dict[int, int] = {}
        """The hash of each sample ID's references. It may also hold the IDs of refused batches."""

    def check(self, held: MetricState, more: MetricState, fingerprint: int) -> None:
        """Raise if `more` reuses an ID for other references. State on a GPU is not read back for this."""
        new = more.folded(fingerprint).own if more.restored.numel() else more.own
        if not (new.sample_ids and new.hashes and new.sums.is_cpu and held.own.sums.is_cpu):
            return
        if not self._hash_by_id:
            self._hash_by_id.update(held.folded(fingerprint).own.ids_with_hashes())
        pairs = new.ids_with_hashes()
        if any(self._hash_by_id.setdefault(each, known) != known for each, known in pairs):
            # The clash may be with a refused batch, so the slow check of the state itself decides.
            held.folded(fingerprint).own.plus(new).without_repeats()
            self._hash_by_id.update(pairs)
