"""Real Paddle's side of `compare_programs.py`: `paddle_side.py PROGRAM [INPUTS OUTPUTS]`.

It runs the model on each array of INPUTS and saves the results, or without them prints the shapes
of the program's parameters.
"""

import json
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import inference


def parameter_shapes(path):
    if path.suffix == ".json":
        ops = json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
        return {op["A"][3]: op["O"]["TT"]["D"][1] for op in ops if op["#"] == "p"}
    paddle.enable_static()
    variables = paddle.static.Program.parse_from_string(path.read_bytes()).list_vars()
    return {v.name: v.shape for v in variables if v.persistable and v.name not in ("feed", "fetch")}


def results(path, inputs):
    files = [path.parent] if path.name == "__model__" else [path, path.with_suffix(".pdiparams")]
    config = inference.Config(*map(str, files))
    config.switch_ir_optim(False)
    if path.suffix == ".json":
        config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    for x in inputs:
        predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(x)
        predictor.run()
        for name in predictor.get_output_names():
            yield predictor.get_output_handle(name).copy_to_cpu()


def main(program, inputs=None, outputs=None):
    if inputs is None:
        print(json.dumps(parameter_shapes(Path(program))))
    else:
        np.savez(outputs, *results(Path(program), np.load(inputs).values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
