"""Discrete Fourier transforms."""

from umiak._core.fft import *
