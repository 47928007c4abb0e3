"""One network as each of Paddle's tools quantises it. PaddleSlim's functions call these tools.

The images are small, so that no value lies so near a tie that another order of sums would move it.
"""

from functools import partial
from pathlib import Path

import numpy as np
import paddle
from paddle import nn, quantization, static
from paddle.quantization import observers, quanters
from paddle.static import quantization as passes
from paddle.static.quantization import quanter

from tests.importing.model_table import IS_PIR, X, case, ints, operator, reals

IMAGE = [(2, 1), 3, 4, 4]
FILES = {"model_filename": "model.pdmodel", "params_filename": "model.pdiparams"}


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 6, 3, 1, 1), nn.BatchNorm2D(6), nn.Hardswish())
        self.block = nn.Sequential(
            nn.Conv2D(6, 6, 3, 1, 1, groups=6), nn.ReLU(), nn.Conv2D(6, 6, 1, bias_attr=False)
        )
        self.up = nn.Conv2DTranspose(6, 2, 2, 2)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2D(2), nn.Flatten(), nn.Linear(24, 5))

    def forward(self, x):
        x = self.stem(x)
        x = x + self.block(x)
        return self.head(x), self.up(x)


def batches():
    yield from np.random.RandomState(0).standard_normal((3, 4, 3, 4, 4)).astype("float32")


def shown_data(layer):
    for x in batches():
        layer(paddle.to_tensor(x))
    return layer


def saved_floats(prefix, specs):
    """Returns the folder of the network before it is quantised."""
    folder = Path(f"{prefix}-floats")
    layer = Network()
    layer.eval()
    paddle.jit.save(layer, str(folder / "model"), specs)
    paddle.enable_static()
    return folder


def moved(folder, prefix):
    for name in FILES.values():
        (folder / name).rename(prefix + Path(name).suffix)


def calibrated(prefix, specs, **options):
    folder = saved_floats(prefix, specs)
    tool = passes.PostTrainingQuantization(
        static.Executor(),
        str(folder),
        **FILES,
        data_loader=paddle.io.DataLoader(
            list(zip(np.concatenate(list(batches())))),
            feed_list=[static.data("x0", [-1, 3, 4, 4])],
            places=paddle.CPUPlace(),
            return_list=False,
            batch_size=4,
        ),
        algo="abs_max",
        **options,
    )
    tool.quantize()
    tool.save_quantized_model(str(folder / "done"), **FILES)
    moved(folder / "done", prefix)


def trained_program(prefix, specs, as_int8=False, onnx_format=False, **config):
    config["onnx_format"] = onnx_format
    folder = saved_floats(prefix, specs)
    executor, place = static.Executor(), paddle.CPUPlace()
    program, feeds, fetches = static.load_inference_model(str(folder / "model"), executor)
    names = [fetch.name for fetch in fetches]
    training = quanter.quant_aware(program, place, config, return_program=True)
    testing = quanter.quant_aware(program, place, config, for_test=True)
    for x in batches():
        executor.run(training, {feeds[0]: x}, names)
    frozen = quanter.convert(testing, place, config, save_int8=as_int8)
    paths = [f"{prefix}-whole", prefix] if as_int8 else [prefix]
    for path, program in zip(paths, paddle.utils.flatten(frozen), strict=True):
        inputs, outputs = ([*map(program.global_block().var, some)] for some in (feeds, names))
        static.save_inference_model(path, inputs, outputs, executor, program=program)
    return paths[0]


def trained_layer(prefix, specs, **options):
    """As PaddleOCR's `deploy/slim/quantization` does."""
    kinds = ["Conv2D", "Linear", "Conv2DTranspose"]
    tool, layer = quantization.ImperativeQuantAware(kinds, **options), Network()
    tool.quantize(layer)
    shown_data(layer).eval()
    tool.save_quantized_model(layer, prefix, specs)


def calibrated_layer(prefix, specs):
    tool, layer = quantization.ImperativePTQ(), Network()
    layer.eval()
    tool.save_quantized_model(shown_data(tool.quantize(layer)), prefix, specs)


def converted_layer(prefix, specs, trains):
    layer = Network()
    if trains:
        tool, watcher = quantization.QAT, quanters.FakeQuanterWithAbsMaxObserver()
    else:
        tool, watcher = quantization.PTQ, observers.AbsmaxObserver()
        layer.eval()
    # Paddle 3 cannot convert its own, which have no zero point. PaddleSlim's have.
    watcher._get_class().zero_points = lambda self: 0
    tool = tool(quantization.QuantConfig(watcher, watcher))
    layer = tool.convert(shown_data(tool.quantize(layer)))
    layer.eval()
    paddle.jit.save(layer, prefix, specs)
    # In a program of Paddle 3, `dequantize_linear` quantises a second time.
    return layer if IS_PIR else None


def watched_layer(prefix, specs):
    """Saved as it trains, without a conversion."""
    watcher = quanters.FakeQuanterWithAbsMaxObserver()
    layer = quantization.QAT(quantization.QuantConfig(watcher, watcher)).quantize(Network())
    shown_data(layer).eval()
    paddle.jit.save(layer, prefix, specs)


def weights_only(prefix, specs, **options):
    """The model is for Paddle Lite. Paddle runs the one with the same weights in float32."""
    folder = saved_floats(prefix, specs)
    passes.WeightQuantization(str(folder), **FILES).quantize_weight_to_int(
        str(folder),
        *FILES.values(),
        ["conv2d", "depthwise_conv2d", "mul"],
        generate_test_model=True,
        **options,
    )
    moved(folder / "quantized_model", prefix)
    return str(folder / "test_model" / "model")


def tool(label, export, only=2, image=IMAGE, **options):
    case(f"quantized_{label}", partial(export, **options), image, only=only, exports=True)


BY_CHANNEL = {"weight_quantize_type": "channel_wise_abs_max"}
BY_TENSOR = {"weight_quantize_type": "abs_max"}

tool("after_training", calibrated, onnx_format=True)
tool("after_training_throughout", calibrated, onnx_format=True, is_full_quantize=True, **BY_TENSOR)
tool("after_training_older", calibrated)
tool("after_training_older_throughout", calibrated, is_full_quantize=True, **BY_TENSOR)
tool("program", trained_program, onnx_format=True)
tool("program_older", trained_program)
tool("program_dynamically", trained_program, activation_quantize_type="abs_max", **BY_TENSOR)
tool("program_with_int8_weights", trained_program, as_int8=True)
tool("layer", trained_layer, onnx_format=True, **BY_CHANNEL)
tool("layer_older", trained_layer, **BY_CHANNEL)
tool("layer_in_4_bits", trained_layer, weight_bits=4, activation_bits=4, **BY_TENSOR)
tool("layer_after_training", calibrated_layer)
# Paddle 3 exports these only with every size known.
tool("by_quanters", converted_layer, None, [2, 3, 4, 4], trains=True)
tool("by_observers", converted_layer, None, [2, 3, 4, 4], trains=False)
tool("unconverted", watched_layer, only=None)
tool("weights", weights_only)
tool("weights_in_16_bits", weights_only, weight_bits=16, **BY_TENSOR)


def by_operator(kind, inputs, *outputs, **attributes):
    return operator(kind, inputs, dict.fromkeys(outputs or ["Out"], "float32"), **attributes)


def at_ties(x, scale):
    """Both ways to round, at halves and beyond the scale, and with a scale of zero."""
    results = []
    for given in scale, scale * 0:
        inputs = {"X": x, "Scale": given, "ZeroPoint": given * 0}
        for how in 0, 1:
            options = {"round_type": how, "quant_axis": -1, "bit_length": 3}
            results += by_operator("quantize_linear", inputs, "Y", **options)
    return results


def measuring(x):
    results = by_operator("fake_quantize_abs_max", {"X": x}, "Out", "OutScale", round_type=0)
    kind = "moving_average_abs_max_scale"
    results += by_operator(kind, {"X": x}, "Out", "OutScale", is_test=True)[:1]
    for axis in 0, 1:
        kind = "fake_channel_wise_quantize_dequantize_abs_max"
        rounded, scales = by_operator(kind, {"X": x}, "Out", "OutScale", quant_axis=axis)
        inputs = {"X": x, "Scales": [scales]}
        kind = "fake_channel_wise_dequantize_max_abs"
        results += [rounded, scales, *by_operator(kind, inputs, quant_axis=axis)]
    return results


def by_kept_scales(x):
    """This one reads the variable of its OutScale."""
    helper = paddle.base.layer_helper.LayerHelper("kept")
    levels = helper.create_variable_for_type_inference("float32")
    scales = static.create_parameter(
        [3], "float32", default_initializer=nn.initializer.Uniform(1, 2)
    )
    outputs = {"Out": levels, "OutScale": scales}
    kind = "fake_channel_wise_quantize_abs_max"
    helper.append_op(type=kind, inputs={"X": x}, outputs=outputs, attrs={"quant_axis": 1})
    inputs = {"X": levels, "Scales": [scales]}
    return by_operator("fake_channel_wise_dequantize_max_abs", inputs, quant_axis=1)


def embeddings(levels, scale, table):
    """What PaddleSlim's `quant_embedding` puts after a lookup."""
    return [
        by_operator("dequantize_abs_max", {"X": levels, "Scale": scale}, max_range=127.0),
        by_operator("dequantize_log", {"X": levels, "Dict": table}),
    ]


case("quantized_at_ties", at_ties, reals(*np.arange(-5, 5, 0.25)), reals(3), only=2)
case("quantized_as_measured", measuring, X, only=2)
case("quantized_by_kept_scales", by_kept_scales, X, only=2)
LEVELS = ints([-128, -127, -1], [0, 5, 127], dtype="int8")
case("quantized_embeddings", embeddings, LEVELS, reals(2), reals(*np.arange(1, 129) / 8), only=2)
