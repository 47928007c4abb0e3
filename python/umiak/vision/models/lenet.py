"""LeNet, for gray images of 28x28."""

from umiak import nn
from umiak._core import Tensor

__all__ = ["LeNet"]


class LeNet(nn.Layer):
    """Two convolutions and three Linear layers. Without classes, it gives the features."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.features = nn.Sequential(
            nn.Conv2D(1, 6, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2D(2, 2),
            nn.Conv2D(6, 16, 5),
            nn.ReLU(),
            nn.MaxPool2D(2, 2),
        )
        if num_classes > 0:
            widths = (400, 120), (120, 84), (84, num_classes)
            self.fc = nn.Sequential(*(nn.Linear(*pair) for pair in widths))

    def forward(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.features(inputs)
        return self.fc(features.flatten(1)) if self.num_classes > 0 else features
