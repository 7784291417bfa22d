"""Input that is well formed, yet would give a meaningless score."""

from itertools import compress

from .batch import Batch
from .reader import Argument
from .tokenization import FromText
from .unspaced import refuse_unspaced

# A row needs this many words before a list of one-word references looks like a sentence.
_SENTENCE_WORDS = 4


def check_first_batch(batch: Batch, is_auto: bool) -> bool:
    """The checks of a function's batch, and of a metric's until one has references. True if this one has.

    With `is_auto`, data that the splitter behind `tokenize="auto"` does not suit is refused too.
    """
    tokenization = batch.tokenization
    if not isinstance(tokenization, FromText):
        return batch.is_plain or batch.argument("target").kind is not None
    preds, target = batch.arguments()
    _refuse_square_of_tuples(batch, target)
    if not is_auto:
        return target.kind is not None
    _refuse_lists_of_words(preds, target, tokenization)
    # Python knows whether a string is ASCII without reading it.
    if target.kind == "text" and all(map(str.isascii, target.content)):
        return any(target.content)
    texts = tokenization.texts(target)
    refuse_unspaced(texts, tokenization.splitting)
    return len(texts.codes) > 0


def _refuse_square_of_tuples(batch: Batch, target: Argument) -> None:
    """With other numbers of rows, transposed references are refused because the batch sizes differ."""
    if not (target.kind == "text" and target.counts is None and 1 < target.per_sample == target.samples):
        return
    given = batch.given("target")
    if isinstance(given, list) and all(isinstance(row, tuple) for row in given):
        raise ValueError(
            f"target is a list of {target.samples} tuples of {target.samples} strings. PyTorch's default "
            "collator makes one tuple for each reference, so the rows may be transposed. If they came from "
            "it, pass [list(row) for row in zip(*references)]. If each tuple already holds one prediction's "
            "references, pass [list(row) for row in references]."
        )


def _refuse_lists_of_words(preds: Argument, target: Argument, tokenization: FromText) -> None:
    if target.kind != "text" or target.per_sample < _SENTENCE_WORDS:
        return
    is_long = target.present_counts() >= _SENTENCE_WORDS
    if is_long.mean() <= 0.5 or any(len(text.split(None, 1)) > 1 for text in target.content):
        return
    if all(
        len(text.split()) >= _SENTENCE_WORDS
        for text in compress(tokenization.texts(preds).strings(), is_long)
    ):
        raise ValueError(
            "Each row of target looks like a list of words, and each word would be taken for a reference. "
            "Join them: [' '.join(words) for words in target]. If they really are references of one word "
            "each, say so by passing tokenize= yourself."
        )
