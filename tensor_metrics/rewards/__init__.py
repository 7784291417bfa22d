"""Per-sentence scores as reward functions for TRL, verl and RL4LMs."""

from .adapters import RL4LMsReward, VerlReward
from .reward import BLEUReward, METEORReward, Reward, ROUGEReward

__all__ = ["BLEUReward", "METEORReward", "RL4LMsReward", "ROUGEReward", "Reward", "VerlReward"]
