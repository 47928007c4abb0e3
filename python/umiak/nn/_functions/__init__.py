"""The rarely used functions of `nn.functional`, each composed of a few ops."""
