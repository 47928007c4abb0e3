"""Layers whose weights are split over ranks, as in Megatron-LM (Shoeybi and others, 2019)."""
