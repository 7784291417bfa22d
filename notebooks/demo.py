"""Trains a tiny model in Lightning to "translate" made-up sentences, and prints validation BLEU.

The translation of a sentence is its words, each replaced through a fixed dictionary, in reverse.
"""

import logging
import warnings

import lightning
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset

from tensor_metrics import TensorBLEU

PAD, EOS, FIRST_WORD, VOCABULARY, WIDTH = 0, 1, 2, 24, 64


def sentence_pairs(count: int, batch_size: int) -> DataLoader:
    dictionary = torch.arange(FIRST_WORD, VOCABULARY).roll(7)
    sources = [torch.randint(FIRST_WORD, VOCABULARY, (length,)) for length in torch.randint(4, 9, (count,))]
    labels = [torch.cat([dictionary[row - FIRST_WORD].flip(0), torch.tensor([EOS])]) for row in sources]
    sources = pad_sequence(sources, batch_first=True, padding_value=PAD, padding_side="left")
    return DataLoader(TensorDataset(sources, pad_sequence(labels, True, -100)), batch_size)


class Translator(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.head = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(2 * WIDTH, VOCABULARY)
        self.encoder, self.decoder = (nn.GRU(WIDTH, 2 * WIDTH, batch_first=True) for _ in range(2))
        self.val_bleu = TensorBLEU(pad_token_id=PAD, eos_token_id=EOS)

    def decode(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, state = self.decoder(self.embedding(tokens), state)
        return self.head(hidden), state

    def training_step(self, batch: list[Tensor]) -> Tensor:
        sources, labels = batch
        previous = nn.functional.pad(labels[:, :-1].clamp(min=PAD), (1, 0), value=PAD)
        logits, _ = self.decode(previous, self.encoder(self.embedding(sources))[1])
        return nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    def generate(self, sources: Tensor) -> Tensor:
        """Greedy decoding. Rows open with padding, and run on with junk after their EOS."""
        tokens, state = [torch.full_like(sources[:, :1], PAD)], self.encoder(self.embedding(sources))[1]
        for _ in range(12):
            logits, state = self.decode(tokens[-1], state)
            tokens.append(logits.argmax(-1))
        return torch.cat(tokens, dim=1)

    def validation_step(self, batch: list[Tensor]) -> None:
        sources, labels = batch
        self.val_bleu.update(self.generate(sources), labels)
        self.log("val_bleu", self.val_bleu)

    def on_train_epoch_end(self) -> None:
        print(
            f"epoch {self.current_epoch + 1}: validation BLEU {self.trainer.callback_metrics['val_bleu']:.3f}"
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=5e-3)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    torch.manual_seed(0)
    # A model this small gains nothing from threads, and loses much to them on a busy machine.
    torch.set_num_threads(1)
    trainer = lightning.Trainer(
        max_epochs=10,
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Translator(), sentence_pairs(2048, 64), sentence_pairs(512, 128))
