"""Mixtures of experts."""

from umiak.incubate.distributed.models.moe import gate, utils
from umiak.incubate.distributed.models.moe.gate import BaseGate, GShardGate, NaiveGate, SwitchGate
from umiak.incubate.distributed.models.moe.moe_layer import MoELayer

__all__ = ["BaseGate", "GShardGate", "MoELayer", "NaiveGate", "SwitchGate", "gate", "utils"]
