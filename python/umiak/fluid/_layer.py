"""The base class of models, as Paddle 1.8 had it."""

from collections.abc import Mapping
from typing import Any

from umiak import nn
from umiak._graph.mode import requesting
from umiak._parameters.initializer import Initializer, Shape
from umiak._parameters.parameter import AttrLike
from umiak.fluid._mode import dygraph, is_building
from umiak.fluid.layer_helper import LayerHelper


class Layer(nn.Layer):
    """While a program is being built, its parameters are that program's.

    A subclass may make them in `_build_once`, which gets the arguments of the first call.
    """

    _built = False

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self._built:
            self._build_once(*inputs, **kwargs)
            self._built = True
        return super().__call__(*inputs, **kwargs)

    def _build_once(self, *args: Any, **kwargs: Any) -> None:
        pass

    def _helper_now(self) -> LayerHelper:
        with requesting(eager=not is_building()):
            return LayerHelper(self._full_name, name=self._full_name)

    def create_parameter(  # type: ignore[override]
        self,
        shape: Shape,
        attr: AttrLike = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Initializer | None = None,
    ) -> Any:
        """Returns a new parameter named after this layer, or None if `attr` is False."""
        return self._helper_now().create_parameter(
            attr, shape, dtype or self._dtype, is_bias, default_initializer
        )

    def train(self, mode: bool = True) -> "Layer":
        """Sets `training` at every depth, and has `layers.dropout` drop in eager mode."""
        dygraph.is_testing = not mode
        return super().train(mode)

    def eval(self) -> "Layer":
        """Clears `training` at every depth, and has `layers.dropout` test in eager mode."""
        dygraph.is_testing = True
        return super().eval()

    def set_dict(  # type: ignore[override]
        self,
        stat_dict: Mapping[str, Any],
        include_sublayers: bool = True,
        use_structured_name: bool = True,
    ) -> Any:
        """Restores a `state_dict`."""
        if not include_sublayers:
            raise NotImplementedError("set_dict: always includes the sublayers")
        return self.set_state_dict(stat_dict, use_structured_name)

    load_dict = set_dict  # type: ignore[assignment]
