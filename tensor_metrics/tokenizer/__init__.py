"""What a Hugging Face tokenizer knows: special IDs, chat turns, reasoning markers, CTC and decoding."""
