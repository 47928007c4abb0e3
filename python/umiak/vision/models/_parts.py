"""What the classifiers share. Layers are made in Paddle's order, which gives Paddle's names."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from umiak import nn

Network = TypeVar("Network", bound=nn.Layer, covariant=True)

HAPI_URL = "https://paddle-hapi.bj.bcebos.com/models/{}.pdparams"
CLAS_URL = "https://paddle-imagenet-models-name.bj.bcebos.com/dygraph/{}_pretrained.pdparams"


def with_weights(network: nn.Layer, url: str, md5sum: str | None) -> None:
    """Gives a network Paddle's weights from ImageNet. Without a sum, there are none."""
    from umiak._pickles.serialization import load
    from umiak.utils.download import get_weights_path_from_url

    if md5sum is None:
        raise AssertionError(f"{type(network).__name__}: this variant has no pretrained weights")
    network.set_state_dict(load(get_weights_path_from_url(url, md5sum)))


class Variant(Protocol[Network]):
    def __call__(self, pretrained: bool = False, **kwargs: Any) -> Network:
        """Returns this network; if `pretrained`, with Paddle's weights from ImageNet."""


def variant(
    name: str, kind: Callable[..., Network], url: str, md5sum: str, **settings: Any
) -> Variant[Network]:
    """Returns the public function that builds a network with those settings."""

    def build(pretrained: bool = False, **kwargs: Any) -> Network:
        network = kind(**settings | kwargs)
        if pretrained:
            with_weights(network, url, md5sum)
        return network

    build.__name__ = build.__qualname__ = name
    build.__doc__ = Variant.__call__.__doc__
    return build


def chain(**layers: nn.Layer | None) -> nn.Sequential:
    """Returns the layers that are there, to be called in turn, under those names."""
    return nn.Sequential(*(item for item in layers.items() if item[1] is not None))


def plain_conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Layer:
    """Returns a convolution without a bias that keeps the size, but for its stride."""
    return nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False)


def uniform(fan_in: float) -> nn.initializer.Uniform:
    """Returns the initializer that is uniform within `1 / sqrt(fan_in)` of zero."""
    return nn.initializer.Uniform(-(fan_in**-0.5), fan_in**-0.5)


def old_dropout(p: float) -> nn.Layer:
    """Returns a dropout that scales in inference, as the older weights were trained for."""
    return nn.Dropout(p, mode="downscale_in_infer")
