"""How a `fleet` job trains."""

from collections.abc import Mapping
from typing import Any

# Each kind of parallelism, in the order of the grid's axes, with the name of its axis.
AXES = {
    "dp": "data",
    "pp": "pipe",
    "sharding": "sharding",
    "sep": "sep",
    "cp": "context",
    "mp": "model",
}
_DEGREES = ("dp_degree", "mp_degree", "sharding_degree")
# But for `lr_decay_steps`, these tune Paddle's queues and how stale its workers may be.
_A_SYNC = {
    "k_steps": -1,
    "max_merge_var_num": 1,
    "send_queue_size": 16,
    "independent_recv_thread": False,
    "min_send_grad_num_before_recv": 1,
    "thread_pool_size": 1,
    "send_wait_times": 1,
    "runtime_split_send_recv": False,
    "launch_barrier": True,
    "heter_worker_device_guard": "cpu",
    "lr_decay_steps": 10,
    "use_ps_gpu": 0,
}
_TRAINER_LISTS = "dump_fields dump_param stat_var_names local_sparse remote_sparse"


class _Settings:
    """Of the settings that umiak lacks, any may be switched off and none on."""

    def __init__(self, **defaults: Any) -> None:
        vars(self).update(defaults)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self) and value:
            raise NotImplementedError(f"DistributedStrategy: umiak does not implement {name}")
        if name in vars(self):
            vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"DistributedStrategy: umiak does not implement {name}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


def _off(names: str) -> dict[str, bool]:
    return dict.fromkeys(names.split(), False)


class DistributedStrategy(_Settings):
    """How to train. Of Paddle's other strategies, any may be switched off and none on.

    Assigning a dict to `hybrid_configs`, `a_sync_configs` or `trainer_desc_configs` changes the
    keys that it has. docs/tables.md has the settings of parameter-server mode.
    """

    def __init__(self) -> None:
        # All but `sync_*` and `need_broadcast_data` time Paddle's exchanges, and change no result.
        tensor_parallel = _Settings(
            sync_param=True,
            need_broadcast_data=True,
            **_off("sync_grad sync_moment mp_async_allreduce mp_skip_c_identity"),
            **_off("mp_fused_linear_param_grad_add sp_async_reduce_scatter"),
        )
        sharding = _Settings(
            accumulate_steps=1,
            comm_buffer_size_MB=256,
            use_reduce_avg=True,
            **_off("comm_overlap tensor_fusion"),
        )
        degrees = {f"{kind}_degree": 1 for kind in AXES} | {"dp_degree": -1}
        super().__init__(
            a_sync=True,
            a_sync_configs=dict(_A_SYNC),
            adam_d2sum=False,
            fs_client_param={},
            sparse_table_configs={},
            trainer_desc_configs={"dump_fields_path": ""} | {x: [] for x in _TRAINER_LISTS.split()},
            dgc=False,
            dgc_configs={},
            find_unused_parameters=False,
            fuse_all_reduce_ops=True,
            fuse_grad_size_in_MB=32,
            hybrid_configs=degrees | {"mp_configs": tensor_parallel, "sharding_configs": sharding},
            hybrid_parallel_order=list(AXES),
            last_comm_group_size_MB=1,
            sync_param_name=["embedding", "layer_norm", ".b_"],
            tensor_parallel_configs={"tensor_init_seed": -1},
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hybrid_configs":
            self._set_hybrid(value)
        elif name in ("a_sync_configs", "trainer_desc_configs"):
            known = vars(self)[name]
            if unknown := [key for key in value if key not in known and value[key]]:
                raise NotImplementedError(
                    f"DistributedStrategy: umiak does not implement {unknown[0]}"
                )
            known.update(value)
        elif name == "tensor_parallel_configs" and (others := set(value) - {"tensor_init_seed"}):
            raise NotImplementedError(
                f"DistributedStrategy: umiak does not implement {min(others)}; set mp_degree"
            )
        else:
            super().__setattr__(name, value)

    def _decay_steps(self) -> int | None:
        """Returns the batches between a scheduler's steps, if the program leaves those to fleet."""
        steps = self.a_sync_configs["lr_decay_steps"]
        return None if steps == _A_SYNC["lr_decay_steps"] else max(int(steps), 1)

    def _set_hybrid(self, configs: Mapping[str, Any]) -> None:
        for key, value in configs.items():
            if key == "order":
                self.hybrid_parallel_order = list(value)
            elif isinstance(settings := self.hybrid_configs.get(key), _Settings):
                for item in (vars(value) if isinstance(value, _Settings) else value).items():
                    setattr(settings, *item)
            elif key in _DEGREES:
                self.hybrid_configs[key] = value
            elif value not in (1, -1, {}):
                raise NotImplementedError(f"DistributedStrategy: umiak does not implement {key}")

    def _grid(self, ranks: int) -> tuple[list[str], list[int]]:
        """Returns the axes and their sizes, for a job of that many ranks."""
        order = self.hybrid_parallel_order
        if len(set(order) & AXES.keys()) < len(order):
            raise ValueError(f"fleet.init: the order must be made of {list(AXES)}, got {order}")
        sizes = {kind: max(self.hybrid_configs[f"{kind}_degree"], 1) for kind in AXES}
        if self.hybrid_configs["dp_degree"] < 0:
            sizes["dp"] = max(ranks // (sizes["mp"] * sizes["sharding"]), 1)
        kinds = [*order, *(kind for kind in AXES if kind not in order)]
        return [AXES[kind] for kind in kinds], [sizes[kind] for kind in kinds]
