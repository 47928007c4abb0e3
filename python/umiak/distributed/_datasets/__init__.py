"""Datasets of slot files, which `Executor.train_from_dataset` runs a program on."""
