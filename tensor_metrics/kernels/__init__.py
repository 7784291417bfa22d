"""From rows of token IDs to integers, in Numba, Triton or plain PyTorch.

Only BLEU's formula is here too, since it would take longer than the counting. `backend.py` picks the code.
"""
