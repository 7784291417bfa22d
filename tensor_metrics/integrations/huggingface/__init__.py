"""Scores in the Hugging Face `Trainer`. Start at `trainer_metrics.py`."""
