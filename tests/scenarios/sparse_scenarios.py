"""The parts of sparse results that Paddle computes on a CPU."""

import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario
from umiak import sparse

MATRIX, OTHER = [[0.0, 2, 0], [3, 0, 4]], [[1.0, 5, 0], [0, 0, 6]]


def parts(x):
    indices = [x.crows(), x.cols()] if x.is_sparse_csr() else [x.indices()]
    return list(x.shape), x.nnz(), x.sparse_dim(), x.dense_dim(), *indices, x.values()


def functions(x, y):
    return [
        *(function(x, y) for function in (sparse.add, sparse.subtract, sparse.multiply)),
        sparse.multiply(x, 2),
        sparse.tanh(x),
        sparse.pow(x, 2),
        sparse.cast(x, "int32", "float64"),
        sparse.transpose(x, [1, 0]),
        sparse.reshape(x, [3, -1]),
        sparse.slice(x, [1], [1], [9]),
        sparse.sum(x, -1, keepdim=True),
        sparse.mask_as(y.to_dense(), x),
        sparse.nn.functional.softmax(x),
    ]


def matrices():
    x = sparse.sparse_csr_tensor([0, 1, 3], [1, 0, 2], [2, 3, 4], [2, 3], "float64", "cpu", False)
    dense = umiak.to_tensor([MATRIX, OTHER])
    found = [x, dense.to_sparse_csr(), dense.to_sparse_coo(2)]
    found += functions(dense[0].to_sparse_csr(), dense[1].to_sparse_csr())
    found += functions(dense[0].to_sparse_coo(2), dense[1].to_sparse_coo(2))
    return [parts(each) for each in found], str(x)


def volumes():
    used = np.random.rand(2, 3, 4, 5, 1) < 0.2
    x = umiak.to_tensor(np.random.rand(2, 3, 4, 5, 2) * used, "float32").to_sparse_coo(4)
    weight, bias = (umiak.to_tensor(np.random.rand(*s), "float32") for s in [(3, 3, 3, 2, 3), (3,)])
    functional = sparse.nn.functional
    norm = sparse.nn.BatchNorm(2)
    found = [
        functional.conv3d(x, weight, bias, 2, 1),
        functional.subm_conv3d(x, weight, bias),
        functional.max_pool3d(x, 3, 2, 1),
        norm(x),
    ]
    return [parts(each) for each in found], norm.state_dict()


SCENARIOS = [
    Scenario("sparse.sparse_csr_tensor", matrices),
    Scenario("sparse.sparse_csr_tensor:volumes", volumes),
]
