"""Short-time analysis of signals."""

from umiak._core.signal import *
