"""Message passing, segment pooling and neighbour sampling on graphs."""

from umiak._composed.graphs import reindex_heter_graph as reindex_heter_graph
from umiak._composed.graphs import weighted_sample_neighbors as weighted_sample_neighbors
from umiak._core.geometric import *
