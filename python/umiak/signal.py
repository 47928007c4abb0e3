"""Short-time analysis of signals."""

from umiak._composed.short_time import istft as istft
from umiak._core.signal import *
