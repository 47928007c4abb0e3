import itertools

import numpy as np
import pytest

from umiak import fluid


@pytest.fixture
def export(tmp_path):
    """Saves what `build` makes of its inputs, with seeded weights, and returns the folder."""
    numbers = itertools.count()

    def save(build, seed=0, **shapes):
        main, startup, scope = fluid.Program(), fluid.Program(), fluid.Scope()
        folder, executor = tmp_path / str(next(numbers)), fluid.Executor(fluid.CPUPlace())
        with fluid.program_guard(main, startup), fluid.unique_name.guard():
            targets = build(*(fluid.data(name, shape) for name, shape in shapes.items()))
        with fluid.scope_guard(scope):
            executor.run(startup)
            rng = np.random.default_rng(seed)
            for parameter in main.all_parameters():
                shape = parameter.shape
                # A variance must be positive.
                low = 0.5 if parameter.name.startswith("batch_norm") else -1
                values = rng.uniform(low, 1, shape) / np.sqrt(np.prod(shape[1:]))
                tensor = scope.find_var(parameter.name).get_tensor()
                tensor.set(values.astype("float32"), fluid.CPUPlace())
            fluid.io.save_inference_model(folder, list(shapes), targets, executor, main)
        return folder

    return save
