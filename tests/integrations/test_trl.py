"""Real GRPO and RLOO steps log the rewards that the oracles compute."""

import pytest
import torch

from tensor_metrics.rewards import BLEUReward, METEORReward, ROUGEReward
from tests.helpers import oracles
from tests.helpers.inputs import close
from tests.helpers.processes import on_ranks

trl = pytest.importorskip("trl")
pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = ["<eos>", "<pad>", "<unk>", "a", "b", "c", "d", "e"]


def tiny_model_and_tokenizer():
    import tokenizers
    import transformers

    backend = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>")
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<eos>", pad_token="<pad>", unk_token="<unk>"
    )
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    torch.manual_seed(0)
    sizes = {"vocab_size": len(WORDS), "n_embd": 16, "n_layer": 1, "n_head": 2}
    return transformers.GPT2LMHeadModel(
        transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    ), tokenizer


def said(value):
    return (value if isinstance(value, str) else value[-1]["content"]).split()


def oracle_bleu(completions, reference, **unused):
    return oracles.sentence_bleus(list(map(said, completions)), [[said(each)] for each in reference])


def oracle_rouge(completion_ids, ids, **unused):
    preds, target = oracles.cleaned(completion_ids, ids, pad=(1,), eos=(0,))
    return [oracles.rouge(*row, "rougeL")[2] for row in zip(preds, target, strict=True)]


def oracle_meteor(completions, sometimes, **unused):
    return [
        each and oracles.meteor(said(row), [said(each)])
        for row, each in zip(completions, sometimes, strict=True)
    ]


def train(folder, algorithm, conversational, **arguments):
    import datasets

    def turn(role, text):
        return [{"role": role, "content": text}] if conversational else text

    rows = [
        {
            "prompt": turn("user", text[:3]),
            "reference": turn("assistant", text),
            "ids": [[3, 4, 5], [6, 7, 3, 0]],
            "sometimes": text if index else None,
        }
        for index, text in enumerate(["a b c d", "b b e a c", "c a a", "e d c b a", "d d", "a e a e"])
    ]
    model, tokenizer = tiny_model_and_tokenizer()
    ours = [BLEUReward(tokenizer), ROUGEReward(tokenizer, "ids"), METEORReward(tokenizer, "sometimes")]
    theirs = [oracle_bleu, oracle_rouge, oracle_meteor]
    config = getattr(trl, f"{algorithm}Config")(
        output_dir=folder, max_steps=2, num_generations=2, max_completion_length=8, use_cpu=True, bf16=False,
        gradient_checkpointing=False, report_to="none", save_strategy="no", logging_steps=1,
        disable_tqdm=True, beta=0.0, **arguments,
    )  # fmt: skip
    trainer = getattr(trl, f"{algorithm}Trainer")(
        model, ours + theirs, config, datasets.Dataset.from_list(rows), processing_class=tokenizer
    )
    trainer.train()
    return [
        [
            step[f"rewards/{each.__name__}/{moment}"]
            for step in trainer.state.log_history[:2]
            for each in side
            for moment in ("mean", "std")
        ]
        for side in (ours, theirs)
    ]


@pytest.mark.parametrize("conversational", [False, True])
@pytest.mark.parametrize("algorithm", ["GRPO", "RLOO"])
def test_logged_rewards(tmp_path, algorithm, conversational):
    ours, theirs = train(tmp_path, algorithm, conversational, per_device_train_batch_size=6)
    assert ours == close(theirs)
    assert min(ours) > 0


def train_on_a_rank(rank, world, folder):
    # Three completions on each rank, so one group of two is split between them.
    return train(folder, "GRPO", False, per_device_train_batch_size=3, ddp_backend="gloo")


def test_two_processes(tmp_path):
    for ours, theirs in on_ranks(2, train_on_a_rank, tmp_path, join_group=False):
        assert ours == close(theirs)
        assert min(ours) > 0
