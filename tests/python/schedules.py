"""Schedules with each argument in play. Run on Paddle, this prints `schedules.json`."""

import json

CASES = {
    "noam": lambda lr: lr.NoamDecay(64, 4, 2.0),
    "piecewise": lambda lr: lr.PiecewiseDecay([2, 7], [0.5, 0.2, 0.1]),
    "natural_exp": lambda lr: lr.NaturalExpDecay(0.5, 0.2),
    "inverse_time": lambda lr: lr.InverseTimeDecay(0.5, 0.2, last_epoch=3),
    "exponential": lambda lr: lr.ExponentialDecay(0.5, 0.9),
    "polynomial": lambda lr: lr.PolynomialDecay(0.5, 5),
    "polynomial_cycle": lambda lr: lr.PolynomialDecay(0.5, 5, 0.01, 0.7, True),
    "multi_step": lambda lr: lr.MultiStepDecay(0.5, [2, 3, 9]),
    "step": lambda lr: lr.StepDecay(0.5, 3, 0.8),
    "lambda": lambda lr: lr.LambdaDecay(0.5, lambda t: 1 / (t + 2)),
    "multiplicative": lambda lr: lr.MultiplicativeDecay(0.5, lambda t: t / (t + 2)),
    "linear": lambda lr: lr.LinearLR(0.5, 6),
    "linear_down": lambda lr: lr.LinearLR(0.5, 6, 0.9, 0.1),
    "warmup": lambda lr: lr.LinearWarmup(0.3, 4, 0.1, 0.5),
    "warmup_cosine": lambda lr: lr.LinearWarmup(lr.CosineAnnealingDecay(0.5, 7), 3, 0, 0.5),
    "cosine": lambda lr: lr.CosineAnnealingDecay(0.5, 5, 0.01),
    "restarts": lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 4),
    "restarts_longer": lambda lr: lr.CosineAnnealingWarmRestarts(0.5, 2, 2, 0.1),
    "one_cycle": lambda lr: lr.OneCycleLR(0.5, 14),
    "one_cycle_three": lambda lr: lr.OneCycleLR(0.5, 14, 10, 0.01, 0.25, "linear", True),
    "one_cycle_falling": lambda lr: lr.OneCycleLR(0.5, 14, phase_pct=0.0),
    "cyclic": lambda lr: lr.CyclicLR(0.1, 0.5, 3),
    "cyclic_halving": lambda lr: lr.CyclicLR(0.1, 0.5, 2, 3, "triangular2"),
    "cyclic_exp": lambda lr: lr.CyclicLR(0.1, 0.5, 2, 3, "exp_range", 0.9),
    "cyclic_by_cycle": lambda lr: lr.CyclicLR(0.1, 0.5, 2, scale_fn=lambda n: 1 / n),
    "cyclic_by_step": lambda lr: lr.CyclicLR(
        0.1, 0.5, 2, scale_fn=lambda n: 1 / (n + 1), scale_mode="iterations"
    ),
    "plateau": lambda lr: lr.ReduceOnPlateau(0.5, patience=1, threshold=0.1, cooldown=2),
    "plateau_max": lambda lr: lr.ReduceOnPlateau(0.5, "max", 0.5, 0, 1.0, "abs", 0, 0.01, 0.01),
}
METRICS = [5, 4.8, 4.9, 6, 3, 3, 3.1, 2.9, 7, 7.5, 1, 2, 2, 2]


def rates(schedule, metrics=METRICS):
    """The rate before a step for each metric."""
    result = []
    for metric in metrics:
        result.append(schedule())
        schedule.step(*([metric] if hasattr(schedule, "patience") else []))
    return result


if __name__ == "__main__":
    from paddle.optimizer import lr

    lines = (f' "{name}": {json.dumps(rates(make(lr)))}' for name, make in CASES.items())
    print("{\n" + ",\n".join(lines) + "\n}")
