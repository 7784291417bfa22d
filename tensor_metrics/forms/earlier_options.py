"""How earlier releases described a metric's options, so that the state they saved still loads."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from string import punctuation

from ..batch.tokenization import AsGiven, FromText, Tokenization
from ..score import Described, IndexedScore, Score
from ..tokenizer.ctc import Ctc
from ..tokenizer.padding_and_eos import ROLE_NAMES, describe_roles

_DIGESTS = ("images", "corpus", "pool")
"""What CIDEr-D and a pool say of their references. It depends on the tokens that those have."""
_NO_PUNCTUATION = str.maketrans("", "", punctuation)
_MINUSES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\ufe63\uff0d", "-"))


def earlier_options(
    state_options: Described, score: Score, tokenization: Tokenization
) -> Iterator[Described]:
    """Each way in which an earlier release may have spelt these options."""
    yield from _as_in_0_3(state_options, score, tokenization)
    yield from _as_in_0_2(state_options, score, tokenization)


def _as_in_0_3(options: Described, score: Score, tokenization: Tokenization) -> Iterator[Described]:
    if score.name in ("exact_match", "f1"):
        # The defaults were SQuAD's, and the user may have named either option.
        normalize = {"normalize": "squad"} if options.get("normalize") == "answer" else {}
        tokenize = {"tokenize": "none"} if options.get("tokenize") == "unspaced" else {}
        yield from (options | normalize, options | tokenize, options | normalize | tokenize)
    if isinstance(tokenization, FromText):
        yield from _with_digests(options, score, _text_of_0_3(tokenization))


def _text_of_0_3(tokenization: FromText) -> FromText:
    splitting, reader = tokenization.splitting, tokenization.reader
    if splitting.tokenize in ("multilingual", "unspaced"):
        splitting = replace(splitting, tokenize=f"{splitting.tokenize}-0.3")
    if splitting.normalize == "answer":
        splitting = replace(splitting, normalize=_answer_of_0_3)
    is_for_speech = reader.ctc.by_tokenizer is not False or reader.ctc.option
    reader = replace(reader, may_mention=False, unknown=reader.unknown if is_for_speech else None)
    return replace(tokenization, splitting=splitting, reader=reader)


def _answer_of_0_3(text: str) -> str:
    """`normalize="answer"` was SQuAD's rule, but for the marks in and before a number."""

    def word_of(word: str) -> str:
        digits = [at for at, character in enumerate(word) if unicodedata.category(character)[0] == "N"]
        if not digits:
            return word.translate(_NO_PUNCTUATION)
        plain, first, end = word.translate(_MINUSES), digits[0], digits[-1] + 1
        signs = re.sub(
            r"((?<![a-z])-|[<>]|(?<![a-z.])\.$)|.",
            lambda found: found[1] or found[0].translate(_NO_PUNCTUATION),
            plain[:first],
        )
        digit = f"[{''.join({word[at] for at in digits})}]"
        number = re.sub(f"(?<={digit}),(?={digit}{{3}}(?!{digit}))", "", plain[first:end])
        return signs + number + word[end:].translate(_NO_PUNCTUATION)

    words = text.lower().split()
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", " ".join(map(word_of, words))).split() or words)


def _as_in_0_2(options: Described, score: Score, tokenization: Tokenization) -> Iterator[Described]:
    # That release and the first had no `ctc`, and scored all the text, as `extract=str` does.
    new = {"ctc", "extract"} if options.get("extract") == "str()" else {"ctc"}
    options = {name: value for name, value in options.items() if name not in new}
    for earlier in _tokenizations_of_0_2(tokenization):
        respelt = options if earlier.reads_text else _with_roles(options, describe_roles(earlier.rule.roles))
        yield respelt
        yield from _with_digests(respelt, score, earlier)


def _tokenizations_of_0_2(tokenization: Tokenization) -> list[Tokenization]:
    if isinstance(tokenization, AsGiven):
        rule = tokenization.rule._replace(ctc=Ctc(False))
        return [
            replace(tokenization, rule=rule._replace(roles=each))
            for each in (rule.roles, *rule.earlier_roles)
        ]
    tokenization = _text_of_0_3(tokenization)
    splitting, reader = tokenization.splitting, replace(tokenization.reader, extract=str, unknown=None)
    if splitting.tokenize == "words":
        splitting = replace(splitting, tokenize="words-0.2")
    return [replace(tokenization, splitting=splitting, reader=reader, decoder_spaces=None)]


def _with_digests(options: Described, score: Score, earlier: Tokenization) -> Iterator[Described]:
    """For a score with references of its own: the options, with what it says of their earlier tokens."""
    if isinstance(score, IndexedScore):
        # Under the earlier rules, the references may have too few tokens to be indexed.
        with suppress(ValueError):
            described = score.indexed(earlier).count_options(earlier)
            yield options | {name: described[name] for name in _DIGESTS if name in described}


def _with_roles(options: Described, roles: Described) -> Described:
    """`roles` in the place of the options' own. The order matters, since it is hashed."""
    respelt: Described = {}
    for name, value in options.items():
        respelt |= roles if name in ROLE_NAMES.values() else {name: value}
    return respelt
