"""Input that is well formed, yet would give a meaningless score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.types import DROP, END
from ..support.ragged import trimmed
from ..tokenizer.padding_and_eos import TokenRule, roles_by_priority
from ..words.splitting import Splitting
from ..words.texts import Texts
from ..words.unicode_ranges import count_unspaced, is_unspaced, unspaced_script
from .arguments import Argument, read
from .batch import Batch
from .forced_pairs import forced_rows
from .lists_and_dicts import starts_with_text
from .tokenization import FromText

# A row needs this many words before a list of one-word references looks like a sentence.
_SENTENCE_WORDS = 4
# Few words of Chinese or Japanese have more characters, and few sentences have fewer.
_LONGEST_WORD = 4


def check_first_batch(batch: Batch, is_auto: bool, takes_aliases: bool = False) -> bool:
    """The checks of a function's batch, and of a metric's until one has references. True if this one has.

    With `is_auto`, references that the splitter behind `tokenize="auto"` does not suit are refused too.
    `takes_aliases` says that many references of one word each are usual.
    """
    tokenization = batch.tokenization
    if not isinstance(tokenization, FromText):
        return batch.is_plain or batch.argument("target").kind is not None
    _, target = batch.arguments()
    _refuse_square_of_tuples(batch, target)
    if not is_auto:
        return target.kind is not None
    if not takes_aliases:
        _refuse_lists_of_words(target)
    check_script(batch, "target")
    return any(target.content) if target.kind == "text" else len(tokenization.texts(target).codes) > 0


def check_script(batch: Batch, name: str) -> None:
    """Refuses an argument whose script the splitter behind `tokenize="auto"` does not suit."""
    tokenization, argument = batch.tokenization, batch.argument(name)
    if not isinstance(tokenization, FromText) or tokenization.splitting.tokenize not in ("13a", "none"):
        return
    # Python knows whether a string is ASCII without reading it.
    if argument.kind != "text" or not all(map(str.isascii, argument.content)):
        _refuse_unspaced(tokenization.texts(argument), tokenization.splitting)


class _BareWordsError(TypeError, ValueError):
    """The input has the wrong type if it is words, and the wrong values if it is text."""


def are_sentences(preds: Any, target: Any) -> bool:
    """Whether both sides are strings. Raises if they may be the words of one sentence, as NLTK takes them.

    A score without references passes `preds` as both.
    """
    if not (starts_with_text(preds) and starts_with_text(target, nested=True)):
        return False
    argument = read(target, None, "target", "references", text=True)
    references = list(filter(None, argument.content)) if argument.kind == "text" else []
    if len(references) < 2 or not _are_words(references):
        return True
    raise _BareWordsError(
        f"Each row is a bare string of one word, such as {references[0][:40]!r}, which looks like "
        "a list of words. For one sentence's words, pass [words] on both sides, or join them with ' '.join. "
        "If they really are sentences of one word each, say so by passing tokenize= yourself."
    )


def _are_words(texts: Sequence[str]) -> bool:
    """Whether the texts look like single words. In a script without spaces, only their length shows that."""
    if any(len(text.split(None, 1)) > 1 for text in texts):
        return False
    return 2 * sum(text.isascii() or _clusters(text) <= _LONGEST_WORD for text in texts) > len(texts)


def _clusters(text: str) -> int:
    """The characters of scripts without spaces, each with its marks; or Tibetan's syllables."""
    return sum(each == "\u0f0b" or (each.isalpha() and is_unspaced(each)) for each in text)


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


def _refuse_lists_of_words(target: Argument) -> None:
    if target.kind != "text" or target.per_sample < _SENTENCE_WORDS:
        return
    texts = iter(target.content)
    rows = ([text for text in islice(texts, count) if text] for count in target.row_counts().tolist())
    if 2 * sum(len(row) >= _SENTENCE_WORDS and _are_words(row) for row in rows) > target.samples:
        raise ValueError(
            "Each row of target looks like a list of words, and each word would be taken for a reference. "
            "Join them: [' '.join(words) for words in target]. If they really are references of one word "
            "each, say so by passing tokenize= yourself."
        )


# The token rules whose first batch on a GPU has been checked, with the name of the argument.
_checked_on_a_gpu: set[tuple[TokenRule, str]] = set()


_prompts_are_cut = ContextVar("prompts_are_cut", default=False)


@contextmanager
def without_prompts() -> Iterator[None]:
    """The caller has cut the prompts off, so a user's turn in a prediction is what the model wrote."""
    token = _prompts_are_cut.set(True)
    try:
        yield
    finally:
        _prompts_are_cut.reset(token)


def check_every_batch(batch: Batch, reads_target: bool, first: bool = False, prompts: bool = True) -> None:
    """Refuses references that are whole chats and, with `prompts`, predictions that still hold their prompt.

    On a GPU, only a first batch is checked.
    """
    rule = batch.tokenization.rule
    if rule.chat is None:
        return

    def holds_prompt(argument: Argument) -> bool:
        # Teacher forcing scores whatever was labelled, prompts included.
        rows = _rows_with_a_prompt(argument, rule)
        is_paired = rows and reads_target and type(batch) is Batch
        return bool(rows.difference(forced_rows(*batch.arguments()).tolist()) if is_paired else rows)

    if reads_target and _is_due(target := batch.argument("target"), rule, first):
        if _holds_two_turns(target, rule) or holds_prompt(target):
            raise _whole_chat()
        _note_checked(target, rule)
    if prompts and not _prompts_are_cut.get() and _is_due(preds := batch.argument("preds"), rule, first):
        if holds_prompt(preds):
            raise ValueError(
                "A row of preds starts with a system or user turn, so it still holds its prompt, which would "
                "be scored in place of the answer. Slice it off: output[:, inputs['input_ids'].shape[1]:]. "
                "To score every turn, list the EOS in ignore_token_ids."
            )
        _note_checked(preds, rule)


def _is_on_a_gpu(argument: Argument) -> bool:
    return argument.device is not None and argument.device.type != "cpu"


def _is_due(argument: Argument, rule: TokenRule, first: bool) -> bool:
    return first or not _is_on_a_gpu(argument) or (rule, argument.name) not in _checked_on_a_gpu


def _note_checked(argument: Argument, rule: TokenRule) -> None:
    if _is_on_a_gpu(argument):
        _checked_on_a_gpu.add((rule, argument.name))


def _rows_with_a_prompt(argument: Argument, rule: TokenRule) -> set[int]:
    chat = rule.chat
    if chat is None or not chat.openings or rule.scores_every_turn:
        return set()
    if argument.kind == "text" and (pattern := chat.decoded_prompt):
        return {row for row, found in enumerate(map(pattern.match, argument.content)) if found}
    firsts = {opening[0] for opening in chat.openings}
    if argument.kind != "token IDs" or not any((argument.content.ids == first).any() for first in firsts):
        return set()
    # Padding and a BOS may come before the opening.
    filler = set(rule.decoding.ids).difference(*chat.openings)
    kept = stream(argument.content, roles_by_priority((DROP, tuple(filler))))
    ahead = torch.arange(max(map(len, chat.openings)), device=kept.ids.device)
    heads = kept.ids[((kept.spans.cumsum(0) - kept.spans)[:, None] + ahead).clamp(max=len(kept.ids) - 1)]
    opened = ((heads[:, : len(each)] == heads.new_tensor(each)).all(1) for each in chat.openings)
    return {row for each in opened for row in each.nonzero()[:, 0].tolist()}


def _holds_two_turns(argument: Argument, rule: TokenRule) -> bool:
    """Whether a row of a chat model's IDs has two stretches of text that each end in EOS."""
    if rule.chat is None or argument.kind != "token IDs" or not (ends := rule.ids_of(END)):
        return False
    dropped = tuple(token for token in rule.ids_of(DROP) + rule.chat.gaps if token not in ends)
    kept = stream(argument.content, roles_by_priority((DROP, dropped)))
    is_end = torch.isin(kept.ids, kept.ids.new_tensor(ends))
    turn_ends = (is_end[1:] & ~is_end[:-1] & (kept.ids[:-1] >= 0)).nonzero()[:, 0]
    owners = torch.searchsorted(kept.spans.cumsum(0), turn_ends, right=True)
    return bool((owners[1:] == owners[:-1]).any())


def refuse_transcripts(target: Argument, rule: TokenRule) -> None:
    if _holds_two_turns(target, rule) or _rows_with_a_prompt(target, rule):
        raise _whole_chat()


def _whole_chat() -> ValueError:
    return ValueError(
        "A row of target holds a prompt or several turns, so the prompt would be scored in place of the "
        "answer. Pass the answer alone, or set the other turns to -100. To score every turn, list the EOS "
        "in ignore_token_ids. For logits, use teacher_forced."
    )


# A tokenizer for one language is advised if its scripts have this share of the unspaced tokens.
_NEARLY_ALL = 0.95


def _refuse_unspaced(references: Texts, splitting: Splitting) -> None:
    """Raise if over half of the references' "multilingual" tokens are in a script without spaces."""
    if _is_plainly_spaced(references):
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
    advice = "Pass tokenize='multilingual', which splits such scripts by character, or Tibetan by syllable."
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
    return any(unspaced_script(left[-1]) and unspaced_script(right[0]) for left, right in pairs)
