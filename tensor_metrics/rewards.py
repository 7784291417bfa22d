"""Per-sentence scores as reward functions for TRL, verl and RL4LMs."""

from .forms.reward import Reward
from .integrations.verl_and_rl4lms import RL4LMsReward, VerlReward
from .scores.bleu import BLEUReward
from .scores.chrf import CHRFReward
from .scores.cider import CIDErReward
from .scores.error_rate import ErrorRateReward
from .scores.gleu import GLEUReward
from .scores.meteor import METEORReward
from .scores.question_answering import ExactMatchReward, F1Reward
from .scores.rouge import ROUGEReward

__all__ = [
    "BLEUReward",
    "CHRFReward",
    "CIDErReward",
    "ErrorRateReward",
    "ExactMatchReward",
    "F1Reward",
    "GLEUReward",
    "METEORReward",
    "RL4LMsReward",
    "ROUGEReward",
    "Reward",
    "VerlReward",
]
