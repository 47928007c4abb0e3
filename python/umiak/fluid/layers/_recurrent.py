"""Recurrent layers that are one operator. Most take inputs that `fc` has projected to the gates."""

from typing import Any

from umiak._core import Tensor
from umiak._parameters.initializer import Initializer
from umiak._parameters.parameter import AttrLike
from umiak.fluid.layer_helper import LayerHelper
from umiak.fluid.layers._emit import Name, apply_all, warn_if_given
from umiak.fluid.layers._network import fc
from umiak.fluid.layers._shape import concat

__all__ = ["dynamic_gru", "dynamic_lstm", "dynamic_lstmp", "gru_unit", "lstm", "lstm_unit"]


_ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu"]


def _lstm_bias(
    helper: LayerHelper, attr: AttrLike, units: int, has_peepholes: bool, dtype: Any
) -> Any:
    if attr is False:
        raise ValueError(f"{helper.layer_type}: cannot go without its bias")
    return helper.create_parameter(
        attr, [1, (7 if has_peepholes else 4) * units], dtype, is_bias=True
    )


def dynamic_lstm(
    input: Tensor,
    size: int,
    h_0: Tensor | None = None,
    c_0: Tensor | None = None,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: Any = "float32",
    name: Name = None,
) -> tuple[Tensor, Tensor]:
    """Returns the hidden state and memory of `size // 4` units after each row of a ragged batch."""
    helper = LayerHelper("lstm", input=input, name=name)
    weight = helper.create_parameter(param_attr, [size // 4, size // 4 * 4], dtype)
    bias = _lstm_bias(helper, bias_attr, size // 4, use_peepholes, dtype)
    hidden, memory, *_ = helper._emit(
        "lstm",
        Input=input,
        H0=h_0,
        C0=c_0,
        Weight=weight,
        Bias=bias,
        use_peepholes=bool(use_peepholes),
        is_reverse=bool(is_reverse),
        gate_activation=gate_activation,
        cell_activation=cell_activation,
        candidate_activation=candidate_activation,
    )
    return hidden, memory


def dynamic_lstmp(
    input: Tensor,
    size: int,
    proj_size: int,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    dtype: Any = "float32",
    name: Name = None,
    h_0: Tensor | None = None,
    c_0: Tensor | None = None,
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`dynamic_lstm`, whose hidden state is projected to `proj_size` units."""
    helper = LayerHelper("lstmp", input=input, name=name)
    weight = helper.create_parameter(param_attr, [proj_size, size // 4 * 4], dtype)
    projection = helper.create_parameter(param_attr, [size // 4, proj_size], dtype)
    bias = _lstm_bias(helper, bias_attr, size // 4, use_peepholes, dtype)
    hidden, memory, *_ = helper._emit(
        "lstmp",
        Input=input,
        H0=h_0,
        C0=c_0,
        Weight=weight,
        ProjWeight=projection,
        Bias=bias,
        use_peepholes=bool(use_peepholes),
        is_reverse=bool(is_reverse),
        gate_activation=gate_activation,
        cell_activation=cell_activation,
        candidate_activation=candidate_activation,
        proj_activation=proj_activation,
        cell_clip=cell_clip,
        proj_clip=proj_clip,
    )
    return hidden, memory


def _gru_parameters(
    helper: LayerHelper, units: int, weight: AttrLike, bias: AttrLike, dtype: Any
) -> dict[str, Any]:
    return {
        "Weight": helper.create_parameter(weight, [units, 3 * units], dtype),
        "Bias": helper.create_parameter(bias, [1, 3 * units], dtype, is_bias=True),
    }


def dynamic_gru(
    input: Tensor,
    size: int,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: Tensor | None = None,
    origin_mode: bool = False,
) -> Tensor:
    """Returns the state of `size` units after each row of a ragged batch. In `origin_mode`, the
    update gate weighs the old state, and not the candidate."""
    helper = LayerHelper("gru", input=input)
    return helper._apply(
        "gru",
        Input=input,
        H0=h_0,
        is_reverse=bool(is_reverse),
        gate_activation=gate_activation,
        activation=candidate_activation,
        origin_mode=origin_mode,
        **_gru_parameters(helper, size, param_attr, bias_attr, input.dtype),
    )


def _gru_step(
    helper: LayerHelper, activation: str, gate_activation: str, **arguments: Any
) -> tuple[Tensor, ...]:
    if unknown := {activation, gate_activation} - set(_ACTIVATIONS):
        raise ValueError(
            f"gru_unit: an activation must be one of {_ACTIVATIONS}, got {min(unknown)!r}"
        )
    warn_if_given(
        "gru_unit", (activation, gate_activation) != ("tanh", "sigmoid"), "the activations"
    )
    return tuple(
        helper._emit(
            "gru_unit",
            "Gate ResetHiddenPrev Hidden",
            activation=_ACTIVATIONS.index(activation),
            gate_activation=_ACTIVATIONS.index(gate_activation),
            **arguments,
        )
    )


def gru_unit(
    input: Tensor,
    hidden: Tensor,
    size: int,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Tensor, ...]:
    """One step of `size // 3` units. Returns the state, the old one when reset, and the gates."""
    helper = LayerHelper("gru_unit", input=input)
    parameters = _gru_parameters(helper, size // 3, param_attr, bias_attr, input.dtype)
    return _gru_step(
        helper,
        activation,
        gate_activation,
        Input=input,
        HiddenPrev=hidden,
        origin_mode=origin_mode,
        **parameters,
    )


def lstm_unit(
    x_t: Tensor,
    hidden_t_prev: Tensor,
    cell_t_prev: Tensor,
    forget_bias: float = 0.0,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    name: Name = None,
) -> tuple[Tensor, Tensor]:
    """One step, with a projection of its own. Returns the hidden state and the memory."""
    sums = fc(
        concat([x_t, hidden_t_prev], 1),
        4 * cell_t_prev.shape[1],
        param_attr=param_attr,
        bias_attr=bias_attr,
    )
    memory, hidden = apply_all(
        "lstm_unit", name, X=sums, C_prev=cell_t_prev, forget_bias=float(forget_bias)
    )
    return hidden, memory


def lstm(
    input: Tensor,
    init_h: Tensor,
    init_c: Tensor,
    max_len: int,
    hidden_size: int,
    num_layers: int,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    is_test: bool = False,
    name: Name = None,
    default_initializer: Initializer | None = None,
    seed: int = -1,
) -> tuple[Tensor, ...]:
    """Runs layers over [steps, batch, features], with projections of their own. Returns the last
    layer's states, and all last hidden states and memories. No length is held to `max_len`."""
    helper = LayerHelper("cudnn_lstm", input=input, name=name)
    directions = 2 if is_bidirec else 1
    widths = [input.shape[-1], *[directions * hidden_size] * (num_layers - 1)]
    size = sum(directions * 4 * hidden_size * (width + hidden_size + 2) for width in widths)
    weight = helper.create_parameter(
        None, [size], input.dtype, default_initializer=default_initializer
    )
    return tuple(
        helper._emit(
            "cudnn_lstm",
            Input=input,
            InitH=init_h,
            InitC=init_c,
            W=weight,
            max_len=max_len,
            hidden_size=hidden_size,
            num_layers=num_layers,
            input_size=widths[0],
            is_bidirec=is_bidirec,
            is_test=is_test,
            dropout_prob=float(dropout_prob),
            seed=seed,
        )
    )
