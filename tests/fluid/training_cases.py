"""Optimizers, schedules, decay and clipping, over several steps."""

from tests.fluid.fluid_table import case, ids, real
from umiak import fluid

L, optimizer, clip, decay = fluid.layers, fluid.optimizer, fluid.clip, fluid.regularizer


def trains(label, make, sparse=True, is_adam=False, **attr):
    """Paddle's sparse Adam takes the next step's bias correction, so it runs its dense one."""

    def build(words, target, sparse=sparse):
        vectors = L.embedding(words, [9, 3], is_sparse=sparse)
        guess = L.fc(vectors, 2, param_attr=fluid.ParamAttr(**attr))
        # The gradients are small enough for an epsilon to show.
        loss = L.mean(L.square_error_cost(guess, target)) * (1e-6 if "tiny" in label else 1.0)
        make().minimize(loss)
        return loss

    mended = (lambda *x: build(*x, sparse=False)) if is_adam else None
    case(label, build, ids(9, 6, 1), real(6, 2), steps=4, names=False, mended=mended)


trains("SGD", lambda: optimizer.SGD(0.1), learning_rate=0.5)
trains("Momentum", lambda: optimizer.Momentum(0.1, 0.8))
trains("Momentum after Nesterov", lambda: optimizer.Momentum(0.1, 0.8, use_nesterov=True))
trains("Adagrad", lambda: optimizer.Adagrad(0.1, initial_accumulator_value=0.2))
trains("RMSProp", lambda: optimizer.RMSProp(0.01, momentum=0.5, centered=True))
trains("Adam", lambda: optimizer.Adam(0.1), is_adam=True)
trains("Adam dense", lambda: optimizer.Adam(0.1, 0.8, 0.9), sparse=False)
trains("Adam lazy", lambda: optimizer.Adam(0.1, lazy_mode=True), is_adam=True)
trains("Adam with tiny gradients", lambda: optimizer.Adam(0.1), is_adam=True)
trains("Adagrad with tiny gradients", lambda: optimizer.Adagrad(0.1))
trains("a named optimizer", lambda: optimizer.Momentum(0.1, 0.8, name="mine"))
trains(
    "L2Decay",
    lambda: optimizer.Adagrad(0.1, regularization=decay.L2Decay(0.1)),
    regularizer=decay.L1Decay(0.05),
)
for kind, limit in (("GlobalNorm", 0.1), ("Norm", 0.1), ("Value", 0.05)):
    rule = getattr(clip, f"GradientClipBy{kind}")
    trains(
        f"clipping by {kind}",
        lambda r=rule, n=limit: optimizer.SGD(0.5, grad_clip=r(n)),
        sparse=kind != "Value",
    )
trains(
    "clipping some gradients",
    lambda: optimizer.SGD(
        0.5, grad_clip=clip.GradientClipByGlobalNorm(0.1, need_clip=lambda p: "fc" in p.name)
    ),
)
trains(
    "set_gradient_clip",
    lambda: clip.set_gradient_clip(clip.GradientClipByGlobalNorm(0.1)) or optimizer.SGD(0.5),
)
trains("a schedule", lambda: optimizer.SGD(L.exponential_decay(0.3, 2, 0.5)), learning_rate=0.5)

for label, schedule in {
    "exponential_decay": lambda: L.exponential_decay(0.1, 2, 0.5, True),
    "natural_exp_decay": lambda: L.natural_exp_decay(0.1, 2, 0.5),
    "inverse_time_decay": lambda: L.inverse_time_decay(0.1, 2, 0.5),
    "polynomial_decay": lambda: L.polynomial_decay(0.1, 4, 0.01, 2.0),
    "polynomial_decay in cycles": lambda: L.polynomial_decay(0.1, 3, cycle=True),
    "piecewise_decay": lambda: L.piecewise_decay([2, 5], [0.3, 0.2, 0.1]),
    "noam_decay": lambda: L.noam_decay(16, 3, 2.0),
    "cosine_decay": lambda: L.cosine_decay(0.1, 2, 5),
    "linear_lr_warmup": lambda: L.linear_lr_warmup(L.cosine_decay(0.1, 2, 5), 3, 0.01, 0.1),
    "linear_lr_warmup to a constant": lambda: L.linear_lr_warmup(0.2, 3, 0.01, 0.1),
}.items():
    case(label, schedule, steps=8, names=False)
