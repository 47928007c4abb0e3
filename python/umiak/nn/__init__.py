"""Layers: the parts that models are made of."""

from umiak._parameter import Parameter
from umiak.nn import functional, initializer
from umiak.nn._activation import Identity, LogSigmoid, LogSoftmax, ReLU, Sigmoid, Softmax, Tanh
from umiak.nn._containers import LayerDict, LayerList, ParameterList, Sequential
from umiak.nn._layer import Layer
from umiak.nn._linear import Embedding, Linear
from umiak.nn._loss import BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, L1Loss, MSELoss, NLLLoss
from umiak.nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "ClipGradByGlobalNorm",
    "ClipGradByNorm",
    "ClipGradByValue",
    "CrossEntropyLoss",
    "Embedding",
    "Identity",
    "L1Loss",
    "Layer",
    "LayerDict",
    "LayerList",
    "Linear",
    "LogSigmoid",
    "LogSoftmax",
    "MSELoss",
    "NLLLoss",
    "Parameter",
    "ParameterList",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "functional",
    "initializer",
]
