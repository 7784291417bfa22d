"""How a tokenizer's chat template begins and ends turns, which is found by rendering a few short chats."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile
from typing import Any, NamedTuple

from .reasoning import FAMILIES, opening_at_end

Ids = tuple[int, ...]

_SYSTEM, _QUESTION, _REASONING, _REPLY, _NEXT = "Qsystem", "Qfirst", "Qreasoning", "Qreply", "Qsecond"
_ASKED, _ANSWERED = ("user", _QUESTION), ("assistant", _REPLY)
_REASONED = {"reasoning_content": _REASONING, "thinking": _REASONING}
_RESULT = "Qresult"
# Mistral's templates want an ID of nine characters.
_CALL = {"id": "Qcall0000", "type": "function", "function": {"name": "Qtool", "arguments": {}}}
_CALLED = ("assistant", "", ("tool_calls", [_CALL]))
_RETURNED = ("tool", _RESULT, ("tool_call_id", _CALL["id"]), ("name", "Qtool"))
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
    opens_reasoning: str = ""
    """The marker that ends each prompt, if the template opens the reasoning whatever keywords it is given."""


class ReplyMarks(NamedTuple):
    """What shows an assistant's turn among the IDs of a whole chat."""

    openings: tuple[Ids, ...] = ()
    """Each way to open one: its header, then more and more of what a prompt adds, such as `<think>`."""
    onward: Ids = ()
    """What leads from it to the words of a user's turn. Some templates end a turn in no other way."""
    recurs: bool = False
    """Whether the header comes again after the reasoning, inside one turn, as gpt-oss's does."""


def encoded(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]


def chat_turns(tokenizer: Any, template: Any, added: Mapping[int, str]) -> ChatTurns | None:
    """None if the tokenizer is no chat model's. `added` has the text of its added and special tokens."""
    if template := _default(template):
        bos, eos = str(tokenizer.bos_token), str(tokenizer.eos_token)
        return _from_template(tokenizer, template, frozenset(added.items()), bos, eos)
    # mistral-common lays chats out in code, and has no template.
    openings = tuple((token,) for token, text in added.items() if text in ("[INST]", "[SYSTEM_PROMPT]"))
    return ChatTurns(gaps=_line_breaks(tokenizer), openings=openings) if openings else None


def reply_marks(tokenizer: Any, template: Any, added: Mapping[int, str]) -> ReplyMarks:
    """It takes the arguments of `chat_turns`. Without a template, there are no openings."""
    if not (template := _default(template)):
        return ReplyMarks()
    bos, eos = str(tokenizer.bos_token), str(tokenizer.eos_token)
    return _SampleChats(tokenizer, template, dict(added), bos, eos).reply_marks()


def _default(template: Any) -> str | None:
    return template.get("default") if isinstance(template, Mapping) else template


def _line_breaks(tokenizer: Any) -> Ids:
    return tuple({token for row in encoded(tokenizer, ["\n", "\n\n", "\r\n", " "]) for token in row})


@lru_cache(maxsize=8)
def _from_template(
    tokenizer: Any, template: str, added: frozenset[tuple[int, str]], bos: str, eos: str
) -> ChatTurns:
    """The arguments are all that the result depends on, so that a change to the tokenizer is a cache miss."""
    chats = _SampleChats(tokenizer, template, dict(added), bos, eos)
    end = chats.turn_end()
    starts = chats.turn_starts(has_end=bool(end))
    openings = chats.openings(starts)
    return ChatTurns(
        end,
        _line_breaks(tokenizer),
        openings,
        chats.decoded_prompt(starts, openings),
        chats.opens_reasoning(),
    )


class _SampleChats:
    """Short chats in one template, with made-up words in place of what is said, and what they show."""

    def __init__(self, tokenizer: Any, template: str, added: dict[int, str], bos: str, eos: str) -> None:
        self._tokenizer, self._template, self._eos = tokenizer, template, eos
        self._markers = {
            token: text for token, text in added.items() if text.strip() and token != tokenizer.unk_token_id
        }
        self._prompt = self._chat(_ASKED, add_generation_prompt=True)
        self._answered = self._chat(_ASKED, _ANSWERED)
        self._reasoned = self._chat(_ASKED, (*_ANSWERED, *_REASONED.items()))
        self._after_question = (
            self._reasoned.partition(_QUESTION)[2] or self._answered.partition(_QUESTION)[2]
        )
        # A BOS is filler, unless it also opens the assistant's turn, as SmolLM2's does.
        self._filler_bos = "" if bos in self._after_question else bos

    def turn_end(self) -> Ids:
        # A token that also follows the reasoning would end a row before its answer.
        closing = self._markers.keys() - self._ids(_between(self._reasoned, _REASONING, _REPLY))
        return tuple(token for token in self._ids(self._answered.partition(_REPLY)[2]) if token in closing)[
            :1
        ]

    def turn_starts(self, has_end: bool) -> list[str]:
        """What comes before the words of a first question, of a system prompt and of a later question."""
        with_system = self._chat(("system", _SYSTEM), _ASKED)
        starts = [_between(self._prompt, "", _QUESTION), _between(with_system, "", _SYSTEM)]
        later = _between(self._chat(_ASKED, _ANSWERED, ("user", _NEXT)), _REPLY, _NEXT)
        markers = [self._markers[token] for token in self._markers_in(later)]
        if has_end and markers:
            # The first marker still belongs to the reply, which it closes.
            starts.append(later.partition(markers[0])[2].lstrip().removeprefix(self._eos))
        return [start for each in starts if (start := each.removeprefix(self._filler_bos)).strip()]

    def openings(self, starts: list[str]) -> tuple[Ids, ...]:
        # An answer may hold what follows the question, and what the tokenizer adds to any text.
        in_answers = self._ids(self._after_question) + self._tokenizer(_REPLY)["input_ids"]
        found = {_opening(self._ids(start.rstrip(" ")), in_answers, set(self._markers)) for start in starts}
        return tuple(sorted(filter(None, found)))

    def decoded_prompt(self, starts: list[str], openings: tuple[Ids, ...]) -> re.Pattern[str] | None:
        bos = re.escape(self._filler_bos)
        patterns = {f"(?:{bos})?{re.escape(self._tokenizer.decode(each))}" for each in openings}
        # Without special tokens, an opening is a plain line, so the assistant's header must follow too.
        if header := re.match(r"\s*\w+(?:\n|$)", self._plain(self._prompt.partition(_QUESTION)[2])):
            lines = (re.match(r".+\n", self._plain(start)) for start in starts)
            patterns |= {f"{re.escape(line[0])}(?s:.*?){re.escape(header[0])}" for line in lines if line}
        return re.compile("|".join(sorted(patterns))) if patterns else None

    def opens_reasoning(self) -> str:
        turned_off = self._chat(_ASKED, add_generation_prompt=True, **_NO_REASONING)
        return opening_at_end(turned_off or self._prompt)

    def reply_marks(self) -> ReplyMarks:
        with_tool = self._chat(_ASKED, _CALLED, _RETURNED, _ANSWERED)
        continued = self._chat(_ASKED, _ANSWERED, ("user", _NEXT), _ANSWERED)
        chats = self._answered, self._reasoned, continued, with_tool
        if not (replies := [_between(chat, _QUESTION, _REPLY) for chat in chats if _REPLY in chat]):
            return ReplyMarks()
        prompt, asked = (chat.partition(_QUESTION)[2] for chat in (self._prompt, self._chat(_ASKED)))
        if prompt == asked:  # The template ignores `add_generation_prompt`.
            prompt = replies[0][: _shared_length(*replies)]
        shared = _before_reasoning(prompt[: _shared_length(prompt, *replies)])
        # A reply may follow other turns than a question, so what closes one is no part of the header. It
        # stays before plain words such as "Assistant:", which may also stand in what is said.
        closing = _whole_tags(asked[: _shared_length(asked, shared)])
        closing = closing if self._markers_in(shared[len(closing) :]) else ""
        header = shared[len(closing) :].strip()
        openings = self._growing(closing, header, prompt)
        # In some templates the reply goes on straight after a tool's result.
        if header not in (after_tool := _between(with_tool, _RESULT, _REPLY)):
            openings += [(token,) for token in self._markers_in(_before_reasoning(after_tool))[-1:]]
        onward = _between(continued, _REPLY, _NEXT)
        return ReplyMarks(
            tuple(openings),
            next(iter(self._growing("", onward, onward)), ()),
            header in _between(self._reasoned, _REASONING, _REPLY),
        )

    def _growing(self, before: str, least: str, text: str) -> list[Ids]:
        """Ever more of the IDs that follow `before` in `text`: enough to spell `least`, and no half tag."""
        # A text's first token may differ from the one that it has in a chat, so a word goes before it.
        ids, decode = self._ids(_QUESTION + text), self._tokenizer.decode
        ids = ids[_shared_length(ids, self._ids(_QUESTION + before)) :]
        # White space may merge with the end of what was said.
        ids = list(dropwhile(lambda token: not decode([token]).strip(), ids))
        spelt = {tuple(ids[:size]): decode(ids[:size]) for size in range(1, len(ids) + 1)}
        # Decoders add and drop spaces, so only the other characters are counted.
        size = len("".join(least.split()))
        return [
            part
            for part, spelling in spelt.items()
            if 0 < size <= len("".join(spelling.split())) and spelling == _whole_tags(spelling)
        ]

    def _markers_in(self, text: str) -> list[int]:
        return [token for token in self._ids(text) if token in self._markers]

    def _ids(self, text: str) -> list[int]:
        return encoded(self._tokenizer, [text])[0]

    def _plain(self, text: str) -> str:
        return self._tokenizer.decode(self._ids(text), skip_special_tokens=True)

    def _chat(self, *turns: tuple[Any, ...], **keywords: Any) -> str:
        """The text of a chat, or "" if the template refuses it. A turn is a role, a content and more keys."""
        # The templates of models that also see images want each content as a list of parts.
        for as_content in (str, lambda text: [{"type": "text", "text": text}]):
            chat = [{"role": role, "content": as_content(text), **dict(more)} for role, text, *more in turns]
            # A template is a program, which may raise anything.
            with suppress(Exception):
                text = self._tokenizer.apply_chat_template(
                    chat, chat_template=self._template, tokenize=False, **keywords
                )
                if _QUESTION in text:
                    return text
        return ""


def _between(text: str, before: str, after: str) -> str:
    start, end = text.find(before), text.find(after)
    return text[start + len(before) : end] if 0 <= start <= end else ""


def _shared_length(*rows: Sequence[Any]) -> int:
    """How long all the rows are alike."""
    differences = (at for at, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
    return next(differences, min(map(len, rows)))


def _whole_tags(text: str) -> str:
    """Without the part of a tag that it may end in."""
    return re.sub(r"<[^<>]*$|\[[^][]*$", "", text)


def _before_reasoning(text: str) -> str:
    for family in FAMILIES.values():
        text = family.closes.split(family.opens.split(text)[0])[0]
    return _whole_tags(text)


def _opening(start: list[int], in_answers: list[int], markers: set[int]) -> Ids:
    """The fewest first IDs of a turn that hold a marker and are no part of `in_answers`. Otherwise all."""
    for size in range(1, len(start) + 1):
        part = start[:size]
        is_shared = any(in_answers[at : at + size] == part for at in range(len(in_answers)))
        if not is_shared and (size == len(start) or not markers.isdisjoint(part)):
            return tuple(part)
    return ()
