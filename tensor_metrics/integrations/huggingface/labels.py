"""What a causal model's labels say, when compared with its inputs: their shift, and where the answer is."""

import numpy as np

from .chats import ChatReader
from .examples import NOTHING, Example
from .scoring import Scores


def _agree(inputs: np.ndarray, labels: np.ndarray) -> bool:
    return inputs.shape == labels.shape and bool(((inputs == labels) | (inputs < 0) | (labels < 0)).all())


def _fitting_shifts(examples: list[Example]) -> list[bool]:
    """The values of `shift` that fit: True if labels repeat the inputs, False if they are a token ahead."""
    in_place = all(_agree(each.inputs, each.labels) for each in examples)
    ahead = all(_agree(each.inputs[1:], each.labels[:-1]) for each in examples)
    return [True] * in_place + [False] * ahead


class LabelReader:
    """Reads one evaluation's batches. What an earlier batch showed holds for one that leaves it open."""

    def __init__(self, scores: Scores, given_shift: bool | None, default_shift: bool | None) -> None:
        self._scores, self._given_shift, self._shift = scores, given_shift, default_shift
        self._has_seen_a_prompt = False
        self._answers = self._answers_in_prompts = 0

    def shift(self, examples: list[Example]) -> bool:
        if self._given_shift is not None:
            return self._given_shift
        if len(fitting := _fitting_shifts(examples)) == 1:
            self._shift = fitting[0]
        if self._shift is None:
            raise ValueError(
                "Neither the labels nor the model and its loss show whether position i predicts label i + 1. "
                "Pass TrainerMetrics(..., shift=True) if it does, and shift=False if it predicts label i."
            )
        return self._shift

    def questions(
        self, examples: list[Example], chats: ChatReader, may_be_packed: bool, max_length: int | None
    ) -> list[Example]:
        """Each example's last answer, with all before it as the prompt. Those that were cut are left out."""
        offset = int(bool(examples) and not self.shift(examples))
        if not _fitting_shifts(examples):
            raise _no_answer()
        questions, needs_masked_prompt = [], False
        for inputs, _, labels in examples:
            may_be_cut = max_length is not None and len(inputs) >= max_length
            # In these two, each label stands at its own token.
            labels = np.pad(labels, (offset, 0), constant_values=-1)
            ids = np.concatenate([inputs, labels[len(inputs) :]])
            # Packing masks an example's first label, and a collator may mask each EOS. Neither is a prompt.
            masked = np.where(labels < 0, ids, -1)
            masked[: int(may_be_packed or offset)] = -1
            is_whole = chats.ends.issuperset(self._words(masked)) and chats.knows_turns
            if is_whole and (turn := chats.last_reply(ids, may_be_cut)):
                answer = ids[turn]
            elif is_whole and may_be_cut:
                continue
            else:
                turn, needs_masked_prompt = self._last_turn(labels), True
                answer = labels[turn]
                self._has_seen_a_prompt |= bool(self._words(masked[: turn.start]))
            if not len(prompt := ids[: turn.start][ids[: turn.start] >= 0]):
                raise _no_answer()
            if not (may_be_cut and chats.ends.isdisjoint(ids[turn.start :].tolist())):
                questions.append(Example(prompt, NOTHING, answer))
        if needs_masked_prompt and not self._has_seen_a_prompt:
            raise _no_answer()
        return questions

    def note_prompts(self, examples: list[Example]) -> None:
        """Count the prompts from which a Trainer has generated although they hold the answer."""
        for prompt, _, labels in examples:
            if answer := self._words(labels):
                self._answers += 1
                self._answers_in_prompts += (
                    _agree(prompt, labels) or self._words(prompt)[-len(answer) :] == answer
                )

    def refuse_answers_in_prompts(self) -> None:
        # In a few rows, the prompt may end with the answer by chance.
        if 2 * self._answers_in_prompts > self._answers:
            raise ValueError(
                "The input_ids hold the labelled answer, so the model generated what follows the answer. Set "
                "predict_with_generate=False, and write "
                "TrainerMetrics(metric, generate={'max_new_tokens': 128}).attach(trainer)."
            )

    def _last_turn(self, labels: np.ndarray) -> slice:
        edges = np.flatnonzero(np.diff(labels >= 0, prepend=False, append=False))
        turns = [slice(*pair) for pair in edges.reshape(-1, 2)]
        # A masked EOS leaves the chat template's line break as a stretch of its own.
        with_words = [at for at in turns if not self._scores.line_breaks.issuperset(labels[at].tolist())]
        return with_words[-1] if with_words else turns[0]

    def _words(self, ids: np.ndarray) -> list[int]:
        return [token for token in ids.tolist() if token >= 0 and token not in self._scores.filler]


def _no_answer() -> ValueError:
    return ValueError(
        "generate= needs input_ids that hold the prompt and the answer, and either labels that are -100 on "
        "the prompt, or an assistant's turn in the chat template of the Trainer's processing_class. In TRL, "
        "use a prompt-completion data set with completion_only_loss=True, or conversations, with or without "
        "assistant_only_loss=True."
    )
