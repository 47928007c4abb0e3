"""The part of `table.py` that lies in `paddle.distributed`."""


def _names(home: str, names: str) -> str:
    return " ".join(f"{name}={home}.{name}" for name in names.split())


_SPLIT = "distributed._tensor_parallel"
_OPTIMIZERS = "distributed.fleet.meta_optimizers.dygraph_optimizer"
_MP_OPS = " ".join(
    [
        _names(f"{_SPLIT}.exchanges", "_c_concat _c_identity _c_split _mp_allreduce"),
        _names(f"{_SPLIT}.vocabulary", "_c_lookup_table _c_softmax_with_cross_entropy"),
    ]
)
_LAYERS = f"{_SPLIT}.layers distributed._random"
_RECOMPUTE = _names("distributed._recompute", "recompute recompute_sequential")
_ENTRIES = _names("static._entries", "CountFilterEntry ProbabilityEntry ShowClickEntry")
_GENERATORS = _names(
    "distributed._datasets.generators",
    "DataGenerator MultiSlotDataGenerator MultiSlotStringDataGenerator",
)
DATASETS = f"""
    {_names("distributed._datasets.base", "DatasetBase QueueDataset")}
    {_names("distributed._datasets.in_memory", "DatasetFactory InMemoryDataset")}
"""

SECOND_PATHS: dict[str, str] = {
    "distributed": _names("distributed._placements", "Replicate Shard"),
    "distributed.entry_attr": _ENTRIES,
    "distributed.fleet.data_generator": _GENERATORS,
    "distributed.fleet.data_generator.data_generator": _GENERATORS,
    "distributed.fleet.dataset": DATASETS,
    "distributed.fleet.dataset.dataset": DATASETS,
    "distributed.fleet.metrics.metric": "distributed.fleet.metrics",
    "distributed.fleet.utils.fs": "distributed.fleet._local_fs",
    "fluid.incubate.data_generator": _GENERATORS,
    "distributed.collective": f"{_MP_OPS} {_names('_collective.group', 'Group new_group')}",
    "distributed.communication": "distributed",
    "distributed.communication.group": """
        Group=_collective.group.Group _get_global_group=distributed.init_parallel_env
    """,
    "distributed.communication.reduce": _names("distributed", "ReduceOp reduce"),
    "distributed.communication.stream": "distributed._stream",
    "distributed.fleet.fleet": "Fleet=distributed.fleet.Fleet",
    "distributed.fleet.layers.mpu": _LAYERS,
    "distributed.fleet.layers.mpu.mp_layers": f"{_SPLIT}.layers",
    "distributed.fleet.layers.mpu.mp_ops": _MP_OPS,
    "distributed.fleet.layers.mpu.random": "distributed._random",
    _OPTIMIZERS: "distributed.fleet._optimizers",
    f"{_OPTIMIZERS}.dygraph_sharding_optimizer": "distributed.fleet._optimizers",
    f"{_OPTIMIZERS}.hybrid_parallel_optimizer": "distributed.fleet._optimizers",
    "distributed.fleet.meta_parallel": f"{_LAYERS} distributed.fleet._models",
    "distributed.fleet.meta_parallel.parallel_layers": _LAYERS,
    "distributed.fleet.meta_parallel.parallel_layers.random": "distributed._random",
    "distributed.fleet.model": "distributed.fleet._models",
    "distributed.fleet.recompute": _RECOMPUTE,
    "distributed.fleet.recompute.recompute": "distributed._recompute",
    "distributed.fleet.utils": """
        recompute=distributed._recompute.recompute LocalFS=distributed.fleet._local_fs.LocalFS
    """,
    "distributed.fleet.utils.hybrid_parallel_util": "distributed.fleet._replicas",
    "distributed.fleet.utils.log_util": "distributed.fleet._log",
    "distributed.fleet.utils.mix_precision_utils": "distributed.fleet._master_grads",
    "distributed.fleet.utils.sequence_parallel_utils": f"{_SPLIT}.sequence",
    "distributed.parallel": f"""
        DataParallel=DataParallel {_names("distributed", "ParallelEnv init_parallel_env")}
        sync_params_buffers=distributed.fleet._replicas.sync_params_buffers
    """,
    "distributed.parallel.parallel_helper": """
        _is_parallel_ctx_initialized=distributed.is_initialized
    """,
    "distributed.stream": "distributed._stream",
}

_AUTO, _PIPELINES = "auto-parallel", "pipeline parallelism"
_STAGES = "sharding beyond stage 1"
_HADOOP = "a client of Hadoop's file system; use a mounted folder"

ABSENT: dict[str, dict[str, str]] = {
    "distributed": {
        _AUTO: """
            ColWiseParallel LocalLayer Partial ProcessMesh RowWiseParallel
            load_state_dict reshard save_state_dict shard_optimizer shard_tensor
        """
    },
    "distributed.auto_parallel.intermediate.parallelize": {_AUTO: "parallelize"},
    "distributed.checkpoint.load_state_dict": {_AUTO: "_load_state_dict get_rank_to_read_files"},
    "distributed.checkpoint.metadata": {_AUTO: "LocalTensorIndex LocalTensorMetadata Metadata"},
    "distributed.checkpoint.utils": {_AUTO: "flatten_state_dict"},
    "distributed.communication.reduce": {"Paddle's C++ process groups": "_get_reduce_op"},
    "distributed.fleet.meta_parallel": {
        _PIPELINES: "LayerDesc PipelineLayer PipelineParallel SharedLayerDesc"
    },
    "distributed.fleet.meta_parallel.parallel_layers": {
        _PIPELINES: "LayerDesc PipelineLayer SharedLayerDesc"
    },
    "distributed.fleet.meta_parallel.sharding.group_sharded_optimizer_stage2": {
        _STAGES: "GroupShardedOptimizerStage2"
    },
    "distributed.fleet.meta_parallel.sharding.group_sharded_utils": {_STAGES: "GroupShardedScaler"},
    "distributed.fleet.model": {_PIPELINES: "PipelineParallel"},
    "distributed.fleet.utils": {_HADOOP: "HDFSClient"},
    "distributed.fleet.utils.fs": {_HADOOP: "AFSClient HDFSClient"},
    "distributed.sharding": {_STAGES: "group_sharded_parallel"},
}
