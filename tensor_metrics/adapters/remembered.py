"""Remembers a function's resolved options, which would otherwise cost more than scoring a small batch."""

from collections.abc import Hashable
from types import MethodDescriptorType
from typing import Any

import torch

from ..inputs.tokenizer import TokenizerWatch, instance_of
from .parameters import Values

# A function is not among these: it may read state, and a score may have built an index with it.
_NEVER_CHANGE = frozenset({int, float, bool, str, type(None), torch.dtype, MethodDescriptorType})
_LONGEST_LIST = 256
_MOST_ENTRIES = 32


def key_of(options: Values) -> Hashable | None:
    """A cache key for the options, or None if a value is mutable and could change unnoticed.

    Types are part of the key, because `True == 1` but only one of them is a valid `n_gram`.
    """
    types = tuple(map(type, options.values()))
    if _NEVER_CHANGE.issuperset(types) and "tokenizer" not in options:
        return *options.items(), types
    key: list[Any] = [types]
    for name, value in options.items():
        if name == "tokenizer" and value is not None:
            # The entry's `TokenizerWatch` holds the tokenizer, so its `id` cannot be reused.
            value = id(instance_of(value))
        elif type(value) in (list, tuple) and len(value) <= _LONGEST_LIST:
            if not _NEVER_CHANGE.issuperset(map(type, value)):
                return None
            value = (*value, *map(type, value))
        elif type(value) not in _NEVER_CHANGE and value is not str:
            return None
        key.append((name, value))
    return tuple(key)


class Remembered:
    """One function's cache of resolved options."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, TokenizerWatch | None]] = {}

    def get(self, key: Hashable | None) -> Any:
        """None if the options are new, or their tokenizer has changed."""
        resolved, watch = self._entries.get(key, (None, None))
        return None if watch and watch.has_changed() else resolved

    def put(self, key: Hashable | None, resolved: Any, tokenizer: Any) -> None:
        if key is None:
            return
        if len(self._entries) >= _MOST_ENTRIES:
            self._entries.clear()
        self._entries[key] = resolved, None if tokenizer is None else TokenizerWatch(tokenizer)
