"""Paddle's launcher of parameter servers. Programs import it; umiak has none of its names."""
