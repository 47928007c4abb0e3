"""Linear algebra."""

from umiak import _paths
from umiak._composed.covariance import *
from umiak._composed.matrices import *
from umiak._composed.products import vecdot as vecdot
from umiak._core.linalg import *

_paths.serve(globals())
