"""A tiny causal model whose output is known, in Hugging Face's real Trainer."""

import json
from pathlib import Path

import pytest
import torch

from tensor_metrics import TensorBLEU, TensorLength, TrainerMetrics

from . import oracles
from .inputs import close

transformers = pytest.importorskip("transformers")

PAD, EOS, SIZE = 0, 1, 16
NEXT = [12, 3, 3, *range(4, SIZE), EOS]
EXAMPLES = [
    ([9, 3, 4], [5, 6, 7, 8, 9, 11, 12, 13]),
    ([7], [8, 9, 10, 11, 12, 13, 14, 15]),
    ([5, 5, 3, 8, 10], [11, 12, 13, 14, 15]),
    ([3, 6], [7, 8, 9, 10, 4, 5]),
    ([4, 4, 4, 9], [10, 11, 12, 13, 15, 3, 4, 5, 6, 7]),
]
WAYS = [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}]
BY_LENGTH = (
    {"group_by_length": True}
    if hasattr(transformers.TrainingArguments, "group_by_length")
    else {"train_sampling_strategy": "group_by_length"}
)


def make_tokenizer(side="right", pad="<pad>"):
    import tokenizers

    words = ["<pad>", "<eos>", "<unk>", *map(str, range(3, SIZE))]
    backend = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: at for at, w in enumerate(words)}, "<unk>")
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<eos>", pad_token=pad, unk_token="<unk>", padding_side=side
    )


TOKENIZER = make_tokenizer()


def counting_model(pad=PAD):
    config = transformers.LlamaConfig(
        vocab_size=SIZE, hidden_size=SIZE, intermediate_size=4, num_hidden_layers=1, num_attention_heads=2,
        pad_token_id=pad, eos_token_id=EOS, bos_token_id=None, tie_word_embeddings=False,
    )  # fmt: skip
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    model.model.layers[0].self_attn.o_proj.weight.zero_()
    model.model.layers[0].mlp.down_proj.weight.zero_()
    model.model.embed_tokens.weight.copy_(torch.eye(SIZE))
    model.lm_head.weight.copy_(torch.eye(SIZE)[NEXT].T)
    return model.requires_grad_()


def labelled(examples=EXAMPLES, with_prompt=False):
    return [
        {
            "input_ids": [*prompt, *answer, EOS],
            "labels": [*(prompt if with_prompt else [-100] * len(prompt)), *answer, EOS],
        }
        for prompt, answer in examples
    ]


def forced(rows, ignored=()):
    """The oracle: each label, and what the model says after the token before it."""
    pairs = [
        [
            (NEXT[token] if NEXT[token] not in (EOS, *ignored) else 99, label)
            for token, label in zip(row["input_ids"], row["labels"][1:], strict=False)
            if label not in (-100, EOS, *ignored)
        ]
        for row in rows
    ]
    return [[said for said, _ in row] for row in pairs], [[[label for _, label in row]] for row in pairs]


def forced_bleu(rows, ignored=()):
    return close(oracles.bleu(*forced(rows, ignored), corpus=True))


def make_trainer(
    folder,
    metric=None,
    hook=None,
    cls=None,
    model=None,
    tokenizer=TOKENIZER,
    wrap=None,
    attach=None,
    **arguments,
):
    """With `attach`, the options of a `TrainerMetrics` to attach. Without, one is the `compute_metrics`."""
    arguments = {"use_cpu": True, "report_to": "none", "per_device_eval_batch_size": 2, **arguments}
    data = {name: arguments.pop(name, None) for name in ("train_dataset", "eval_dataset")}
    ours = TrainerMetrics(TensorBLEU(tokenizer=tokenizer) if metric is None else metric, **attach or {})

    def wrapped(given, compute_result=True):
        return ours(wrap(given), compute_result)

    trainer = (cls or transformers.Trainer)(
        model=counting_model(tokenizer.pad_token_id) if model is None else model,
        args=transformers.Seq2SeqTrainingArguments(str(folder), disable_tqdm=True, **arguments),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        processing_class=tokenizer,
        preprocess_logits_for_metrics=hook,
        compute_metrics=None if attach is not None else wrapped if wrap else ours,
        **data,
    )
    if attach is not None:
        ours.attach(trainer)
    return trainer


def sft_trainer(folder, rows, model=None, tokenizer=TOKENIZER, given=None, **arguments):
    """`given` holds more arguments of the `SFTTrainer` itself."""
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    data = datasets.Dataset.from_list(rows)
    arguments = {"use_cpu": True, "bf16": False, "per_device_eval_batch_size": 2, **arguments}
    return trl.SFTTrainer(
        model or counting_model(),
        trl.SFTConfig(str(folder), report_to="none", disable_tqdm=True, **arguments),
        train_dataset=data,
        eval_dataset=data,
        processing_class=tokenizer,
        **given or {},
    )


JOINED = {
    "padding-free": {"padding_free": True, "max_length": None},
    "packed": {"packing": True, "max_length": 24},
}


class Stream(torch.utils.data.IterableDataset):
    """Gives the next of `passes` each time that it is read, and then nothing."""

    def __init__(self, *passes):
        self.passes = iter(passes)

    def __iter__(self):
        return iter(next(self.passes, ()))


def bleu(folder, rows, **options):
    return make_trainer(folder, **options).evaluate(rows)["eval_bleu"]


def argmax(logits, labels):
    return logits.argmax(-1)


def blanked(logits, labels):
    return logits.argmax(-1).roll(1, 1).masked_fill(labels == -100, -100)


def flattened_length(folder, rows, **way):
    trainer = make_trainer(folder, TensorLength(tokenizer=TOKENIZER), **way)
    trainer.data_collator = transformers.DataCollatorWithFlattening()
    return trainer.evaluate(rows)["eval_length"]


PROMPTS = [
    [3, 5, 7, 9, 11],
    [4, 4, 8, 3, 6, 6, 10],
    [6, 5, 4, 3, 5, 12],
    [8, 8, 3, 4, 5, 6, 7, 8],
    [9, 7, 5, 3, 11],
]
ANSWERS = [[12, 13, 14, 15], [11, 12, 13, 14, 15], [13, 15], [9, 10, 11, 3, 13, 14, 15], [12, 13, 15, 14]]
ASKED = [
    {"input_ids": prompt, "labels": [*answer, EOS, *[-100] * (len(prompt) - len(answer) - 1)]}
    for prompt, answer in zip(PROMPTS, ANSWERS, strict=True)
]
GENERATING = {"cls": transformers.Seq2SeqTrainer, "predict_with_generate": True, "generation_max_length": 24}


def generated_bleu(last_tokens=tuple(prompt[-1] for prompt in PROMPTS)):
    preds = [list(range(NEXT[token], SIZE)) for token in last_tokens]
    return close(oracles.bleu(preds, [[answer] for answer in ANSWERS], corpus=True))


GENERATE = {"generate": {"max_new_tokens": 16}}


def answered_bleu(examples=EXAMPLES):
    """The oracle of `generate=` on `labelled(examples)`."""
    preds = [list(range(NEXT[prompt[-1]], SIZE)) for prompt, _ in examples]
    return close(oracles.bleu(preds, [[answer] for _, answer in examples], corpus=True))


def random_model():
    """Unlike the counting model's, its output depends on the whole prompt."""
    torch.manual_seed(1)
    config = counting_model().config
    config.initializer_range, config.intermediate_size = 1.0, SIZE
    return transformers.LlamaForCausalLM(config).eval()


def plain_loop_bleu(model, examples=EXAMPLES):
    preds = [
        model.generate(
            input_ids=(ids := torch.tensor([prompt])), attention_mask=torch.ones_like(ids), max_new_tokens=16
        )
        for prompt, _ in examples
    ]
    preds = [row[0, len(prompt) :].tolist() for row, (prompt, _) in zip(preds, examples, strict=True)]
    pairs = oracles.cleaned(preds, [[answer] for _, answer in examples])
    return oracles.bleu(*pairs, corpus=True, n_gram=1)


def tiny_t5():
    torch.manual_seed(0)
    config = transformers.T5Config(
        vocab_size=SIZE, d_model=8, d_kv=8, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=0
    )
    return transformers.T5ForConditionalGeneration(config).eval()


def records(folder, name="eval-step-0"):
    """The lines of a file that `save=True` has written."""
    return [json.loads(line) for line in Path(folder, f"{name}.jsonl").read_text("utf-8").splitlines()]


def chat(*said):
    """Turns that alternate, starting with the user's."""
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]


CHATS = [
    chat("Where is it?", "In the north."),
    chat("Hi", "Hello!", "Is it far?", "It is in the far north of the land."),
    [{"role": "system", "content": "Be brief."}, *chat("Why?", "It is cold.")],
    chat("One?", "Yes.", "Two?", "No.", "And the north?", "It is in the north."),
    chat("Well?", "No."),
]


def chat_model(tokenizer):
    """A random model for a tokenizer, whose output depends on the whole prompt."""
    torch.manual_seed(0)
    config = random_model().config
    config.vocab_size, config.pad_token_id = len(tokenizer), tokenizer.pad_token_id
    config.eos_token_id = tokenizer.eos_token_id
    return transformers.LlamaForCausalLM(config).eval()


def saying(tokenizer, text):
    """Keywords of `generate` that make any model write this text and an EOS."""
    script = [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]

    def allowed(row, ids):
        ids = ids.tolist()
        return [script[max(at for at in range(len(script)) if ids[len(ids) - at :] == script[:at])]]

    return {"prefix_allowed_tokens_fn": allowed, "max_new_tokens": len(script)}
