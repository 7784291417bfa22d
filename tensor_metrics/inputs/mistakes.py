"""Input that is well formed, yet would give a meaningless score."""

from .batch import Batch
from .reader import Argument
from .text import mostly_unspaced
from .tokenization import FromText


def check_first_batch(batch: Batch, is_auto: bool) -> bool:
    """The checks of a function's batch, and of a metric's until one has references. True if this one has.

    With `is_auto`, data that the splitter behind `tokenize="auto"` does not suit is refused.
    """
    tokenization = batch.tokenization
    if not (is_auto and isinstance(tokenization, FromText)):
        return batch.is_plain or batch.argument("target").kind is not None
    preds, target = batch.arguments()
    if not len(tokenization.texts(target).codes):
        return False
    _refuse_lists_of_words(preds, target, tokenization)
    _refuse_unspaced(target, tokenization)
    return True


def _refuse_unspaced(target: Argument, tokenization: FromText) -> None:
    name = tokenization.splitting.tokenize
    if name in ("13a", "none") and mostly_unspaced(tokenization.texts(target)):
        better = (
            "'zh' or 'ja-mecab' (to equal sacreBLEU) or 'multilingual'" if name == "13a" else "'characters'"
        )
        raise ValueError(
            "The references are mostly in a script that is written without spaces, so the default splitter "
            f"would take each sentence for one word. Pass tokenize={better}; or tokenize={name!r} if the "
            "text is already split into words."
        )


def _refuse_lists_of_words(preds: Argument, target: Argument, tokenization: FromText) -> None:
    if target.kind != "text" or target.present_counts().min() < 4:
        return
    if all(len(text.split(None, 1)) < 2 for text in target.content) and all(
        len(text.split(None, 3)) >= 4 for text in tokenization.texts(preds).strings()
    ):
        raise ValueError(
            "Each row of target looks like a list of words, and each word would be taken for a reference. "
            "Join them: [' '.join(words) for words in target]. If they really are references of one word "
            "each, say so by passing tokenize= yourself."
        )
