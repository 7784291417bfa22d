"""How a tokenizer's chat template begins and ends turns, which is found by rendering a few short chats."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from .reasoning import ends_by_opening

Ids = tuple[int, ...]

_SYSTEM, _QUESTION, _REASONING, _REPLY, _NEXT = "Qsystem", "Qfirst", "Qreasoning", "Qreply", "Qsecond"
_REASONED = {"reasoning_content": _REASONING, "thinking": _REASONING}
# The keywords with which templates turn reasoning off.
_NO_REASONING = {"enable_thinking": False, "thinking": False, "reasoning_effort": "none"}


class ChatTurns(NamedTuple):
    end: Ids = ()
    """The token that closes the final assistant turn, if there is one."""
    gaps: Ids = ()
    """The line breaks that may follow the end of a turn."""
    openings: tuple[Ids, ...] = ()
    """The IDs with which a system or user turn starts, and an answer does not."""
    decoded_prompt: re.Pattern[str] | None = None
    """Matches a text that starts with such a turn, whether or not decoding has kept the special tokens."""
    reasoning_prompt: str = ""
    """How each prompt ends, if it opens the reasoning whatever keywords the template is given."""


def encoded(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]


def chat_turns(tokenizer: Any, template: Any, added: Mapping[int, str]) -> ChatTurns | None:
    """None if the tokenizer is no chat model's. `added` has the text of its added and special tokens."""
    if template := template.get("default") if isinstance(template, Mapping) else template:
        named = str(tokenizer.bos_token), str(tokenizer.eos_token)
        return _from_template(tokenizer, template, frozenset(added.items()), named)
    # mistral-common lays chats out in code, and has no template.
    openings = tuple((token,) for token, text in added.items() if text in ("[INST]", "[SYSTEM_PROMPT]"))
    return ChatTurns(gaps=_line_breaks(tokenizer), openings=openings) if openings else None


def _line_breaks(tokenizer: Any) -> Ids:
    return tuple({token for row in encoded(tokenizer, ["\n", "\n\n", "\r\n", " "]) for token in row})


@lru_cache(maxsize=8)
def _from_template(
    tokenizer: Any, template: str, added: frozenset[tuple[int, str]], named: tuple[str, str]
) -> ChatTurns:
    """`named` has the BOS and the EOS, which templates write, so that a change to either is a cache miss."""
    markers = {token for token, text in added if text.strip() and token != tokenizer.unk_token_id}

    def chat(*turns: tuple[Any, ...], **keywords: Any) -> str:
        return _rendered(tokenizer, template, turns, **keywords)

    def ids(text: str) -> list[int]:
        return encoded(tokenizer, [text])[0]

    question, reply = ("user", _QUESTION), ("assistant", _REPLY)
    prompt, one_turn = chat(question, add_generation_prompt=True), chat(question, reply)
    reasoned = chat(question, (*reply, *_REASONED.items()))
    # A token that also follows the reasoning would end a row before its answer.
    closing = markers - set(ids(_between(reasoned, _REASONING, _REPLY)))
    end = tuple(token for token in ids(one_turn.partition(_REPLY)[2]) if token in closing)[:1]

    later_turn = _between(chat(question, reply, ("user", _NEXT)), _REPLY, _NEXT)
    after_question = reasoned.partition(_QUESTION)[2] or one_turn.partition(_QUESTION)[2]
    starts = [_between(prompt, "", _QUESTION), _between(chat(("system", _SYSTEM), question), "", _SYSTEM)]
    if end and (closer := next((token for token in ids(later_turn) if token in markers), None)) is not None:
        starts.append(later_turn.partition(dict(added)[closer])[2].lstrip().removeprefix(named[1]))
    # A BOS is filler, unless it also opens the assistant's turn, as SmolLM2's does.
    bos = "" if named[0] in after_question else named[0]
    starts = [start for each in starts if (start := each.removeprefix(bos)).strip()]
    # An answer may hold what follows the question, and what the tokenizer adds to any text.
    in_answers = ids(after_question) + tokenizer(_REPLY)["input_ids"]
    openings = {_opening(ids(start.rstrip(" ")), in_answers, markers) for start in starts}
    openings = {each for each in openings if each}

    def without_markers(text: str) -> str:
        return tokenizer.decode(ids(text), skip_special_tokens=True)

    patterns = [f"(?:{re.escape(bos)})?{re.escape(tokenizer.decode(each))}" for each in openings]
    # Without special tokens, an opening is a plain word, so the assistant's header must follow too.
    if header := re.match(r"\s*\w+\n", without_markers(prompt.partition(_QUESTION)[2])):
        lines = (re.match(r".+\n", without_markers(start)) for start in starts)
        patterns += [f"{re.escape(line[0])}(?s:.*?){re.escape(header[0])}" for line in lines if line]
    unthinking = chat(question, add_generation_prompt=True, **_NO_REASONING)
    return ChatTurns(
        end,
        _line_breaks(tokenizer),
        tuple(sorted(openings)),
        re.compile("|".join(sorted(set(patterns)))) if patterns else None,
        prompt.partition(_QUESTION)[2] if ends_by_opening(unthinking or prompt) else "",
    )


def _rendered(tokenizer: Any, template: str, turns: tuple[tuple[Any, ...], ...], **keywords: Any) -> str:
    """The text of a chat, or "" if the template refuses it. A turn is a role, a content and more items."""
    # The templates of models that also see images want each content as a list of parts.
    for as_content in (str, lambda text: [{"type": "text", "text": text}]):
        messages = [{"role": role, "content": as_content(text), **dict(more)} for role, text, *more in turns]
        # A template is a program, which may raise anything.
        with suppress(Exception):
            text = tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False, **keywords)
            if _QUESTION in text:
                return text
    return ""


def _between(text: str, before: str, after: str) -> str:
    start, end = text.find(before), text.find(after)
    return text[start + len(before) : end] if 0 <= start <= end else ""


def _opening(start: list[int], in_answers: list[int], markers: set[int]) -> Ids:
    """The fewest first IDs of a turn that hold a marker and are no part of `in_answers`. Otherwise all."""
    for size in range(1, len(start) + 1):
        part = start[:size]
        is_shared = any(in_answers[at : at + size] == part for at in range(len(in_answers)))
        if not is_shared and (size == len(start) or not markers.isdisjoint(part)):
            return tuple(part)
    return ()
