"""`VerlReward` in verl's own reward managers where verl is installed, and in their call shapes anywhere."""

import asyncio
from importlib import import_module

import numpy as np
import pytest
import sacrebleu
import torch

from tensor_metrics.rewards import BLEUReward, RL4LMsReward, VerlReward
from tests.helpers.chat_models import chat_tokenizer
from tests.helpers.inputs import close

ANSWERS = ["The cat sat on the mat.", "<think>Hm.</think> It is Paris", "Rome", "A dog ran off", "Anything"]
TRUTHS = ["The cat sat on a mat.", "It is Paris", ["Oslo", "Rome"], np.array(["A dog ran", "A cat"]), None]
EXPECTED = [
    sacrebleu.sentence_bleu(answer.split("</think>")[-1], np.atleast_1d(truth).tolist()).score / 100
    for answer, truth in zip(ANSWERS[:-1], TRUTHS, strict=False)
] + [0]


def column(values):
    return np.fromiter(values, dtype=object, count=len(ANSWERS))


def test_call_shapes():
    score, rows = VerlReward(BLEUReward()), list(zip(ANSWERS, TRUTHS, strict=True))
    assert [score("qa", answer, truth, None) for answer, truth in rows] == close(EXPECTED)
    named = [
        score(
            data_source="qa", solution_str=answer, ground_truth=truth, extra_info={}, reward_router_address=""
        )
        for answer, truth in rows
    ]
    batched = score(
        data_sources=column(["qa"] * 5),
        solution_strs=ANSWERS,
        ground_truths=TRUTHS,
        extra_infos=column([{}] * 5),
    )
    assert named == batched == close(EXPECTED)
    assert {type(each) for each in named + batched} == {float}
    with pytest.raises(TypeError, match="solution_strs"):
        score(completions=ANSWERS)


@pytest.fixture
def rollouts(gpt2_tokenizer):
    verl = pytest.importorskip("verl")
    responses = gpt2_tokenizer(
        [answer + gpt2_tokenizer.eos_token for answer in ANSWERS], padding=True, padding_side="right",
        return_tensors="pt",
    )  # fmt: skip
    prompts = torch.ones(len(ANSWERS), 2, dtype=torch.int64)
    mask = torch.cat([prompts, responses["attention_mask"]], dim=1)
    return verl.DataProto.from_dict(
        {"prompts": prompts, "responses": responses["input_ids"], "attention_mask": mask},
        {
            "data_source": column("qa" for _ in TRUTHS),
            "reward_model": column({"ground_truth": truth} for truth in TRUTHS),
            "extra_info": column({} for _ in TRUTHS),
        },
    )


@pytest.fixture
def configured(rollouts, tmp_path):
    """verl's configuration, and the function that verl loads from the file which it names."""
    path = tmp_path / "my_reward.py"
    path.write_text(
        "from tensor_metrics.rewards import BLEUReward, VerlReward\n"
        "compute_score = VerlReward(BLEUReward())\n"
    )
    config = import_module("omegaconf").OmegaConf.create(
        {
            "reward": {"custom_reward_function": {"path": str(path), "name": "compute_score"}},
            "trainer": {"experiment_name": "test"},
        }
    )
    return config, import_module("verl.trainer.ppo.reward").get_custom_reward_fn(config)


@pytest.mark.parametrize("name", ["naive", "batch", "dapo", "prime"])
def test_reward_managers(gpt2_tokenizer, rollouts, configured, name):
    # The prime manager forks 64 workers, which inherit the kernels that this call compiles.
    configured[1]("qa", "a", "a")
    cls = import_module("verl.workers.reward_manager").get_reward_manager_cls(name)
    manager = cls(tokenizer=gpt2_tokenizer, num_examine=0, compute_score=configured[1])
    assert manager(rollouts).sum(1).tolist() == close(EXPECTED)


@pytest.mark.parametrize("name", ["naive", "dapo", "gdpo", "rate_limited"])
def test_reward_loop(gpt2_tokenizer, rollouts, configured, name):
    async def run():
        cls = import_module("verl.experimental.reward_loop.reward_manager").get_reward_manager_cls(name)
        manager = cls(config=configured[0], tokenizer=gpt2_tokenizer, compute_score=configured[1])
        return await asyncio.gather(
            *(manager.run_single(rollouts[at : at + 1]) for at in range(len(rollouts)))
        )

    assert [each["reward_score"] for each in asyncio.run(run())] == close(EXPECTED)


@pytest.mark.parametrize("adapter", [VerlReward, RL4LMsReward])
def test_special_tokens_that_mark_reasoning_are_refused(adapter):
    with pytest.raises(ValueError, match="extract='boxed'"):
        adapter(BLEUReward(chat_tokenizer("gpt-oss")))
    assert adapter(BLEUReward(chat_tokenizer("qwen 3"))).reward.score("a", "a") == [1]
