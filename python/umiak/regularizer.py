"""Weight decay as a term of the gradient, which the optimizers' kernels add as they update."""

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """The base of the two kinds of decay."""

    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def _terms(self) -> tuple[float, float]:
        """Returns the coefficients of sign(parameter) and of parameter."""
        raise NotImplementedError(f"{type(self).__name__}: derive from L1Decay or L2Decay")

    def __repr__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(WeightDecayRegularizer):
    """Adds `coeff * sign(parameter)` to the gradient."""

    def _terms(self) -> tuple[float, float]:
        return self._coeff, 0.0


class L2Decay(WeightDecayRegularizer):
    """Adds `coeff * parameter` to the gradient."""

    def _terms(self) -> tuple[float, float]:
        return 0.0, self._coeff
