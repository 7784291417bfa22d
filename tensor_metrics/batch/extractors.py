"""`extract`: the named ways to find a marked answer, and the guard around a user's function."""

import re
import warnings
from collections.abc import Callable
from typing import Any

Extract = str | Callable[[str], str | None] | None

# A box's opening, an escaped brace or backslash, or a brace.
_BRACES = re.compile(r"\\boxed ?\{|\\[{}]|\\\\(?!boxed)|[{}]")


def _boxed(text: str) -> str | None:
    opened, last = list[int](), (-1, -1)
    for found in _BRACES.finditer(text, max(0, text.find("\\boxed"))):
        if found[0] == "}" and opened:
            start = opened.pop()
            last = max(last, (start, found.start()) if start >= 0 else last)
        elif found[0] == "{":
            opened.append(-1)
        elif found[0].startswith("\\boxed"):
            opened.append(found.end())
    return text[last[0] : last[1]] if last[0] >= 0 else None


def _answer_tag(text: str) -> str | None:
    _, tag, inside = text.rpartition("</answer>")[0].rpartition("<answer>")
    return inside.partition("</answer>")[0] if tag else None


def _after_hashes(text: str) -> str | None:
    _, hashes, rest = text.rpartition("####")
    return rest.partition("\n")[0] if hashes else None


EXTRACTORS = {"boxed": _boxed, "answer-tag": _answer_tag, "####": _after_hashes}
"""Each gives what its last markup holds, or None for a text without any."""


def extracted(text: str, extract: Callable[[str], Any]) -> str | None:
    """What a model wrote may make `extract` raise or return anything, and other rows must still be scored."""
    try:
        answer = extract(text)
        answer = str(answer) if type(answer) in (int, float) else answer
    except Exception as error:
        fault = f"raised {type(error).__name__}"
    else:
        if answer is None or isinstance(answer, str):
            return answer and answer.strip()
        fault = f"returned a {type(answer).__name__}, not a string"
    warnings.warn(f"extract {fault}, so that row has no answer.", stacklevel=2)
    return None
