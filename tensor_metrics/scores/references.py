"""What several scores do with their references: choose the best, and refuse a row that has none."""

from collections.abc import Callable
from dataclasses import replace

from torch import Tensor

from ..batch.batch import Batch
from ..batch.tokenization import FromText
from ..words.splitting import Splitting


def best_reference(values: Tensor, rank: Callable[[], Tensor]) -> Tensor:
    """From `(batch, references, k)`, each row's `k` values for its first best-ranked reference."""
    if values.shape[1] > 1:
        values = values.take_along_dim(rank().argmax(1)[:, None, None], dim=1)
    return values[:, 0]


def refuse_missing_references(batch: Batch, when_empty: str) -> None:
    """`when_empty` says what an empty reference means to the score, such as "nothing was said"."""
    (_, target), tokenization = batch.arguments(), batch.tokenization
    # Without a tokenizer, lists that are all empty are no rows of IDs, but samples without references.
    no_text = isinstance(tokenization, FromText) and tokenization.vocabulary is None and target.kind is None
    if not no_text and target.per_sample and target.counts is None and target.absent is None:
        return
    counts = target.present_counts() * (not no_text)
    if counts.min(initial=1) < 1:
        raise ValueError(
            f"Row {counts.argmin()} of target has no reference, and this score needs one. Leave the row "
            f'out, or pass an empty reference, such as "", if {when_empty}.'
        )


def refuse_words_as_references(batch: Batch) -> None:
    """Refuse a prediction of several words whose several references are strings of one word each."""
    target, tokenization = batch.argument("target"), batch.tokenization
    if target.per_sample < 2 or target.kind != "text" or not isinstance(tokenization, FromText):
        return
    # The score's own tokens may be characters, so plain words are tried as well.
    for view in (batch, batch.under(replace(tokenization, splitting=Splitting("unspaced")))):
        lengths = view.ngrams(1).lengths
        said, references = lengths[:, 0], lengths[:, 1:]
        suspect = (said > 1) & (references.sum(1) > 1) & (references.amax(1) == 1)
        if suspect.any():
            _, words = view.words()[int(suspect.byte().argmax())]
            raise ValueError(
                f"A row of target, {[each[0] for each in words if each]!r:.60}, looks like a list of words, "
                "and each word would be taken for a reference. Join them: [' '.join(words) for words in "
                "target]. If they really are references of one word each, pass every sentence as a list of "
                "words, with tokenize=None."
            )
