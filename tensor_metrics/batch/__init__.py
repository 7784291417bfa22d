"""From what users pass to the rows of tokens that the kernels take. Start at `batch.py`."""
