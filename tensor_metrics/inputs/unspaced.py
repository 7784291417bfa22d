"""Refuses text without spaces under a splitter that needs them, and advises one that suits the text."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .ragged import trimmed
from .text import Splitting, Texts
from .text.scripts import count_unspaced, is_unspaced, unspaced_script

# A tokenizer for one language is advised if its scripts have this share of the unspaced tokens.
_NEARLY_ALL = 0.95


def refuse_unspaced(references: Texts, splitting: Splitting) -> None:
    """Raise if over half of the references' "multilingual" tokens are in a script without spaces."""
    if splitting.tokenize not in ("13a", "none") or _is_plainly_spaced(references):
        return
    by_script, spaced = _count_tokens(references, splitting)
    if by_script.total() <= spaced.total():
        return
    if splitting.tokenize == "13a":
        advice = _advice_for_ngrams(by_script)
    else:
        advice = _advice_for_edits(is_mixed=any(map(str.isalpha, "".join(spaced))))
    if splitting.normalize is not None or _has_spaces_inside(references):
        advice += f" If the text is already split into words, pass tokenize={splitting.tokenize!r}."
    raise ValueError(
        "The references are mostly in a script that is written without spaces, so the default splitter "
        f"would take whole phrases for single words. {advice}"
    )


def _is_plainly_spaced(texts: Texts) -> bool:
    """A quick bound, so that a few foreign names do not make ordinary text be split twice."""
    codes, _ = trimmed(*texts, np.uint32)
    unspaced = count_unspaced(codes)
    if not unspaced:
        return True
    # Each of these begins a spaced token: ASCII from "A" on, and all from "À" up to Thai.
    firsts = codes[1:][codes[:-1] == ord(" ")]
    is_spaced = (firsts > 0x40) & (firsts < 0x7F) | (firsts >= 0xC0) & (firsts < 0xE00)
    return unspaced <= int(is_spaced.sum())


def _count_tokens(texts: Texts, splitting: Splitting) -> tuple[Counter[str], Counter[str]]:
    """How many unspaced tokens each script has, and how often each of the other tokens occurs."""
    ids, _, words = replace(splitting, tokenize="multilingual", use_stemmer=False, sentences=False).split(
        texts
    )
    assert words
    by_script, spaced, listed = Counter[str](), Counter[str](), words()
    for word, count in zip(listed, np.bincount(ids[ids < len(listed)]).tolist(), strict=False):
        if script := unspaced_script(word[0]):
            by_script[script] += count
        else:
            spaced[word] = count
    return by_script, spaced


def _advice_for_ngrams(by_script: Counter[str]) -> str:
    han, kana = by_script["Han"], by_script["Hiragana"] + by_script["Katakana"]
    advice = "Pass tokenize='multilingual', which splits such scripts by character."
    if han >= _NEARLY_ALL * by_script.total():
        return f"{advice} To equal sacreBLEU on Chinese, pass tokenize='zh'."
    if han + kana >= _NEARLY_ALL * by_script.total():
        return f"{advice} To equal sacreBLEU on Japanese, install sacrebleu[ja] and pass tokenize='ja-mecab'."
    return advice


def _advice_for_edits(is_mixed: bool) -> str:
    """For the scores that split at white space alone, such as the error rates and TER."""
    by_character = "tokenize='characters', which counts every character, as CER does"
    if is_mixed:
        return (
            f"Pass tokenize='multilingual', which keeps the words of other scripts whole; or {by_character}."
        )
    return f"Pass {by_character}; or, to leave spaces out, as F1 should, tokenize='unspaced'."


def _has_spaces_inside(texts: Texts) -> bool:
    """Whether white space ever parts two unspaced characters, as it does in text that was split."""
    pairs = (pair for text in texts.strings() for pair in pairwise(text.split()))
    return any(is_unspaced(left[-1]) and is_unspaced(right[0]) for left, right in pairs)
