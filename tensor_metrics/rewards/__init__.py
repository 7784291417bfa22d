"""Per-sentence scores as reward functions for TRL, verl and RL4LMs."""

from .adapters import RL4LMsReward, VerlReward
from .metrics import BLEUReward, METEORReward, ROUGEReward
from .reward import Reward

__all__ = ["BLEUReward", "METEORReward", "RL4LMsReward", "ROUGEReward", "Reward", "VerlReward"]
