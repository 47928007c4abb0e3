"""Weight decay as a term of the gradient."""

from umiak import regularizer

__all__ = ["L1Decay", "L1DecayRegularizer", "L2Decay", "L2DecayRegularizer"]


class L1Decay(regularizer.L1Decay):
    """Adds the coefficient times `sign(parameter)` to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(regularization_coeff)


class L2Decay(regularizer.L2Decay):
    """Adds the coefficient times the parameter to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(regularization_coeff)


L1DecayRegularizer = L1Decay
L2DecayRegularizer = L2Decay
