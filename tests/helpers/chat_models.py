"""Small tokenizers for families whose own do not download here.

Each has bytes for its vocabulary, the family's published special tokens, and its chat template from TRL.
"""

from importlib.util import find_spec
from pathlib import Path

import pytest

# The chat template's file, the BOS, the EOS, and the other special tokens.
FAMILIES = {
    "gpt-oss": ("gptoss", "<|startoftext|>", "<|return|>",
                "<|start|> <|end|> <|message|> <|channel|> <|call|>"),
    "gemma 3": ("gemma3", "<bos>", "<eos>", "<start_of_turn> <end_of_turn>"),
    "gemma 4": ("gemma4_v10", "<bos>", "<eos>", "<|turn> <turn|> <|channel> <channel|>"),
    "mistral": ("mistral_large_4", "<s>", "</s>", "[INST] [/INST] [THINK] [/THINK] [MODEL_SETTINGS]"),
    "llama 3": ("llama3_1", "<|begin_of_text|>", "<|end_of_text|>",
                "<|start_header_id|> <|end_header_id|> <|eot_id|>"),
    "phi 3": ("phi3", "<s>", "<|endoftext|>", "<|system|> <|user|> <|assistant|> <|end|>"),
    "qwen 3": ("qwen3", None, "<|im_end|>", "<|im_start|>"),
    "qwen 3.5": ("qwen3_5_think", None, "<|im_end|>", "<|im_start|>"),
    "r1": ("deepseek_r1_distill", "<s>", "<｜end▁of▁sentence｜>", "<｜User｜> <｜Assistant｜>"),
    "smolvlm": ("smolvlm", None, "<|im_end|>", "<|im_start|> <end_of_utterance>"),
}  # fmt: skip


def template(name):
    if not (trl := find_spec("trl")):
        pytest.skip("needs TRL's chat templates")
    return (Path(trl.origin).parent / "chat_templates" / f"{name}.jinja").read_text("utf-8")


def chat_tokenizer(family):
    tokenizers, transformers = pytest.importorskip("tokenizers"), pytest.importorskip("transformers")
    name, bos, eos, special = FAMILIES[family]
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({each: at for at, each in enumerate(alphabet)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_special_tokens(special.split())
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token=bos,
        eos_token=eos,
        pad_token="<pad>",
        chat_template=template(name),
    )
