"""How earlier releases described a metric's options, so that the state they saved still loads."""

from collections.abc import Iterator
from dataclasses import replace

from ..batch.tokenization import AsGiven, Tokenization
from ..score import Described, IndexedScore, Score
from ..tokenizer.ctc import Ctc
from ..tokenizer.token_rule import ROLE_NAMES, describe_roles
from ..words.schemes import WORDS_OF_FORMAT_2

_DIGESTS = ("images", "corpus", "pool")
"""What CIDEr-D and a pool say of their references. It depends on the tokens that those have."""


def earlier_options(
    state_options: Described, score: Score, tokenization: Tokenization
) -> Iterator[Described]:
    """Each way in which an earlier release may have spelt these options."""
    # Those releases had no `ctc`, and scored all the text, as `extract=str` does.
    new = {"ctc", "extract"} if state_options.get("extract") == "str()" else {"ctc"}
    options = {name: value for name, value in state_options.items() if name not in new}
    for earlier in _earlier_tokenizations(tokenization):
        respelt = options if earlier.reads_text else _with_roles(options, describe_roles(earlier.rule.roles))
        yield respelt
        if isinstance(score, IndexedScore):
            described = score.indexed(earlier).count_options(earlier)
            yield respelt | {name: described[name] for name in _DIGESTS if name in described}


def _earlier_tokenizations(tokenization: Tokenization) -> list[Tokenization]:
    """The tokenizations that earlier releases made of the same options."""
    rule = tokenization.rule._replace(ctc=Ctc(False))
    if isinstance(tokenization, AsGiven):
        return [
            replace(tokenization, rule=rule._replace(roles=each))
            for each in (rule.roles, *rule.earlier_roles)
        ]
    splitting = tokenization.splitting
    if splitting.tokenize == "words":
        splitting = replace(splitting, tokenize=WORDS_OF_FORMAT_2)
    reader = replace(tokenization.reader, extract=str)
    return [replace(tokenization, splitting=splitting, reader=reader, decoder_spaces=None)]


def _with_roles(options: Described, roles: Described) -> Described:
    """`roles` in the place of the options' own. The order matters, since it is hashed."""
    respelt: Described = {}
    for name, value in options.items():
        respelt |= roles if name in ROLE_NAMES.values() else {name: value}
    return respelt
