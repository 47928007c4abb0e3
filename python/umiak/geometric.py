"""Message passing, segment pooling and neighbour sampling on graphs."""

from umiak._core.geometric import *
