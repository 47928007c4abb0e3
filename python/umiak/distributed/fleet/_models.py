"""Models for hybrid jobs. Their gradients are averaged by the optimizer's `step`."""

from typing import Any

from umiak._parameters.parameter import table_of
from umiak.distributed.fleet import _replicas
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.distributed.fleet.base.topology import HybridCommunicateGroup
from umiak.nn._layer import Layer

__all__ = ["ShardingParallel", "TensorParallel"]


class ShardingParallel(Layer):
    """Gives the ranks that divide the data the first one's weights."""

    def __init__(
        self,
        layers: Layer,
        hcg: HybridCommunicateGroup,
        strategy: DistributedStrategy | None = None,
    ) -> None:
        super().__init__(f"{layers.full_name()}_meta_parallel_base")
        for param in layers.parameters():
            if table_of(param) or hasattr(param, "_spread_over"):
                raise NotImplementedError(
                    f"{type(self).__name__}: {param.name} is a HashEmbedding's or a spread "
                    "expert's, which need DataParallel"
                )
        self._layers, self._hcg, self._strategy = layers, hcg, strategy or DistributedStrategy()
        _replicas.broadcast_mp_parameters(layers, hcg)
        _replicas.broadcast_sharding_parameters(layers, hcg)
        _replicas.broadcast_dp_parameters(layers, hcg)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)


class TensorParallel(ShardingParallel):
    """Also gives the tensor-parallel ranks the first one's whole weights, and its inputs."""

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._strategy.hybrid_configs["mp_configs"].need_broadcast_data:
            _replicas.broadcast_input_data(self._hcg, *inputs, **kwargs)
        return self._layers(*inputs, **kwargs)
