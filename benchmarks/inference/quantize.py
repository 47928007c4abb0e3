"""Has real Paddle quantise a model after training, and then run it operator by operator.

It takes `FOLDER IMAGES.npy TARGET RESULT.npy`.
"""

import os
import sys

# Paddle's tool reads only the older kind of program.
os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112

import numpy as np
import paddle
from paddle.static.quantization import PostTrainingQuantization

FILES = {"model_filename": "inference.pdmodel", "params_filename": "inference.pdiparams"}


def main(folder: str, images: str, target: str, result: str) -> None:
    paddle.enable_static()
    batch = np.load(images)
    loader = paddle.io.DataLoader(
        list(zip(batch)),
        feed_list=[paddle.static.data("x", batch.shape)],
        places=paddle.CPUPlace(),
        return_list=False,
    )
    tool = PostTrainingQuantization(
        paddle.static.Executor(),
        folder,
        **FILES,
        data_loader=loader,
        algo="abs_max",
        onnx_format=True,
    )
    tool.quantize()
    tool.save_quantized_model(target, **FILES)
    executor = paddle.static.Executor()
    program, _, fetches = paddle.static.load_inference_model(f"{target}/inference", executor)
    np.save(result, executor.run(program, {"x": batch}, fetches)[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
