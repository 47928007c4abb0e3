"""Checkpoints in Paddle's pickle formats."""
