"""The paths by which Paddle's toolkits reach names, all without the leading `paddle.`.

An entry of SECOND_PATHS lists the modules in which a path's names are looked up, and single names
as `name=module.other_name`. An entry of ABSENT lists, for each thing that umiak lacks, the names
that import and raise when they are called.
"""

from umiak._paths import distributed

_DISTRIBUTION_MODULES = """
    bernoulli beta binomial categorical cauchy chi2 continuous_bernoulli dirichlet distribution
    exponential exponential_family gamma geometric gumbel independent kl laplace lkj_cholesky
    lognormal multinomial multivariate_normal normal poisson student_t transformed_distribution
    uniform
"""
_LAYER_MODULES = "activation common container conv distance loss pooling rnn vision"
_FUNCTIONAL_MODULES = "activation common conv distance extension input loss norm pooling vision"
_INITIALIZER_MODULES = (
    "assign bilinear constant dirac initializer kaiming normal orthogonal uniform xavier"
)
_OLD_INITIALIZERS = "Constant MSRA Normal NumpyArray TruncatedNormal Uniform Xavier"
_OPTIMIZER_MODULES = """
    adadelta adagrad adam adamax adamw asgd lamb momentum nadam optimizer radam rmsprop rprop sgd
"""
_TENSOR_TYPES = " ".join(
    f"{kind}Tensor={kind}Tensor"
    for kind in (
        "BFloat16",
        "Bool",
        "Byte",
        "Char",
        "Double",
        "Float",
        "Half",
        "Int",
        "Long",
        "Short",
    )
)
_SPARSE_FUNCTIONS = "activation conv pooling transformer"
_SPARSE_LAYERS = "activation conv norm pooling"
_TENSOR_MODULES = "attribute creation logic manipulation math ops random search stat"

SECOND_PATHS: dict[str, str] = {
    "": "core=base.core get_cudnn_version=device.get_cudnn_version __git_commit__=version.commit",
    "amp.auto_cast": """
        amp amp_global_state=amp._casting.amp_global_state amp_state=amp._casting.amp_state
    """,
    "audio.backends.backend": "AudioInfo=audio._wave.AudioInfo",
    "audio.datasets.dataset": """
        AudioClassificationDataset=audio.datasets.AudioClassificationDataset
    """,
    "audio.functional.functional": "audio.functional",
    "audio.functional.window": "get_window=audio.functional.get_window",
    "autograd.autograd": """
        Hessian=autograd._jacobian.Hessian Jacobian=autograd._jacobian.Jacobian
        hessian=autograd.hessian jacobian=autograd.jacobian
    """,
    "autograd.py_layer": "autograd",
    "base": f"create_lod_tensor=fluid.data_feeder.create_lod_tensor {distributed.DATASETS}",
    "base.dataset": distributed.DATASETS,
    "base.executor": """
        Executor=static.Executor FetchHandler=static._dataset_loop.FetchHandler
        global_scope=static.global_scope scope_guard=static.scope_guard
    """,
    "base.data_feeder": "base._checks",
    "base.framework": """
        static.framework framework _stride_in_no_check_dy2st_diff=_runtime.switches.unchecked_views
    """,
    "base.layer_helper": "LayerHelper=fluid.layer_helper.LayerHelper",
    "base.libpaddle": "base.core",
    "base.param_attr": "ParamAttr=ParamAttr",
    "common_ops_import": """
        static.framework framework base._checks LayerHelper=fluid.layer_helper.LayerHelper
    """,
    **{f"distribution.{name}": "distribution" for name in _DISTRIBUTION_MODULES.split()},
    "distribution.transform": "distribution Type=distribution._transform.Type",
    "compat.nn": "nn._torch_layers",
    "compat.nn.functional": "nn._torch_functional",
    "cuda": _TENSOR_TYPES,
    "device": _TENSOR_TYPES,
    "fluid": distributed.DATASETS,
    "fluid.dataset": distributed.DATASETS,
    "fluid.backward": "append_backward=static.append_backward gradients=static.gradients",
    "fluid.dygraph.layers": "Layer=fluid._layer.Layer",
    "fluid.dygraph.learning_rate_scheduler": "fluid._decays",
    "fluid.layers.utils": "utils.layers_utils",
    "fluid.op": "Operator=_core.ScopeOperator",
    "fluid.parallel_executor": "fluid.compiler ParallelExecutor=fluid.executor.ParallelExecutor",
    "fluid.param_attr": "ParamAttr=ParamAttr",
    "fluid.unique_name": "utils.unique_name",
    "framework": "LayerHelper=fluid.layer_helper.LayerHelper",
    "framework.core": """
        base.core set_prim_eager_enabled=_runtime.switches.set_prim_enabled
        _set_prim_all_enabled=_runtime.switches.set_prim_enabled
    """,
    "framework.io": "load=load save=save EagerParamBase=static.framework.Parameter",
    "functional": """
        atleast_1d=atleast_1d atleast_2d=atleast_2d atleast_3d=atleast_3d einsum=einsum norm=norm
        broadcast_shapes=broadcast_shapes meshgrid=meshgrid split=compat.split
        unique_consecutive=unique_consecutive
    """,
    "hapi": "callbacks=callbacks hub=hub Model=Model flops=flops summary=summary",
    "hapi.callbacks": "callbacks",
    "hapi.dynamic_flops": "_model.flop_hooks flops=flops",
    "hapi.hub": "hub",
    "hapi.model": "Model=Model",
    "hapi.model_summary": "summary=summary",
    "hapi.static_flops": "Table=_model.flop_hooks.Table",
    "io.dataloader": "io",
    "io.dataloader.batch_sampler": "io",
    "io.dataloader.collate": "io",
    "io.dataloader.dataloader_iter": "_DataLoaderIterBase=io._loader._Epoch",
    "nn": "spectral_norm=nn.utils.spectral_norm",
    "nn.decode": "nn._decoding",
    "nn.functional.flash_attention": "nn._functions.flash_attention",
    "nn.initializer": " ".join(
        f"{name}Initializer=fluid.initializer.{name}Initializer"
        for name in _OLD_INITIALIZERS.split()
    ),
    **{f"nn.initializer.{name}": "nn.initializer" for name in _INITIALIZER_MODULES.split()},
    "nn.modules": "Module=nn.Layer",
    "nn.modules.container": "nn",
    "nn.modules.module": "nn",
    "nn.parameter": "Parameter=nn.Parameter",
    "nn.layer": "nn",
    "nn.loss": "nn",
    **{f"nn.layer.{name}": "nn" for name in _LAYER_MODULES.split()},
    "nn.layer.layers": "nn in_declarative_mode=framework.in_declarative_mode",
    "nn.layer.norm": "nn _BatchNormBase=nn._batch_norm._RunningNorm",
    "nn.layer.transformer": """
        nn _convert_attention_mask=nn._attention.additive
        _convert_param_attr_to_list=nn._transformer.for_parts
    """,
    **{f"nn.functional.{name}": "nn.functional" for name in _FUNCTIONAL_MODULES.split()},
    **{f"optimizer.{name}": "optimizer" for name in _OPTIMIZER_MODULES.split()},
    "optimizer.lbfgs": "LBFGS=optimizer.LBFGS",
    "special": "expm1=expm1 logsumexp=logsumexp softmax=softmax",
    "static.nn": "continuous_value_model=static._sparse_embedding.continuous_value_model",
    **{f"tensor.{name}": "tensor" for name in _TENSOR_MODULES.split()},
    "tensor.linalg": "linalg tensor",
    "utils.dlpack": "from_dlpack=from_dlpack to_dlpack=to_dlpack",
    "utils": "utils.layers_utils require_version=fluid.framework.require_version",
    **{f"vision.models.mobilenetv{number}": "vision.models.mobilenet" for number in "123"},
    **{
        f"sparse.nn.functional.{name}": "sparse.nn.functional" for name in _SPARSE_FUNCTIONS.split()
    },
    **{f"sparse.nn.layer.{name}": "sparse.nn" for name in _SPARSE_LAYERS.split()},
    **distributed.SECOND_PATHS,
}

ABSENT: dict[str, dict[str, str]] = {
    "": {
        "8-bit floats": "float8_e4m3fn float8_e5m2",
        "unsigned integers of more than 8 bits": "uint16 uint32 uint64",
        "tensors of text or raw bytes": "pstring raw",
        "other vendors' devices": "CustomPlace IPUPlace XPUPinnedPlace",
        "standing in for PyTorch": "disable_compat enable_compat use_compat_guard",
    },
    "amp.debugging": {"spreadsheets of two runs": "compare_accuracy"},
    "compat.nn": {"this form of attention; see nn.MultiHeadAttention": "MultiheadAttention"},
    "cuda": {
        "calls of the CUDA runtime": "check_error cudart mem_get_info",
        "other libraries' streams": "get_stream_from_external",
        "GPU memory that processes share": "ipc_collect",
    },
    "device": {
        "other vendors' devices": "IPUPlace",
        "other libraries' streams": "get_stream_from_external",
        "GPU memory that processes share": "ipc_collect",
    },
    "device.cuda": {"an allocator of virtual memory": "vmm_compact"},
    "incubate": {"inference by a decorator; use jit.save and a Predictor": "inference"},
    "incubate.cc": {"the CINN compiler": "compile"},
    "incubate.multiprocessing": {"tensors in shared memory": "Event Process Queue"},
    "incubate.nn": {"fused decoding with a cache": "FusedMultiTransformer"},
    "incubate.nn.functional": {
        "8-bit floats": """
            fp8_gemm_blockwise fp8_quant_blockwise fused_act_dequant fused_stack_transpose_quant
            fused_transpose_split_quant fused_transpose_wlch_split_quant
            fused_weighted_swiglu_act_quant moe_gate_dispatch_and_quant
        """,
        "fused decoding with a cache": """
            blha_get_max_len block_multihead_attention fused_multi_transformer
            masked_multihead_attention
        """,
        "hand-called gradient kernels": """
            cross_entropy_with_softmax_bwd_w_downcast embedding_grad_add_to_
            fused_swiglu_weighted_bwd
        """,
        "ERNIE's kernels for routing to experts": """
            build_src_rank_and_local_expert_id cal_aux_loss expand_modality_expert_id int_bincount
            moe_combine moe_gate_dispatch moe_gate_dispatch_partial_nosoftmaxtopk
            moe_gate_dispatch_permute
        """,
    },
    "linalg": {"8-bit floats": "fp8_fp8_half_gemm_fused"},
    "nn.quant": {"quantised weights": "weight_dequantize weight_only_linear weight_quantize"},
    "nn.quant.format": {"quantised training": "ConvertibleQuantedLayer"},
    "onnx": {"export to ONNX; run paddle2onnx on what jit.save writes": "export"},
    "profiler.utils": {"auto-parallel": "switch_job_schedule_profiler"},
    "static": {
        "other vendors' devices": """
            IpuCompiledProgram IpuStrategy ipu_shard_guard set_ipu_shard xpu_places
        """
    },
    "static.amp": {"mixed precision in programs": "CustomOpLists AutoMixedPrecisionLists decorate"},
    "sysconfig": {"custom operators": "get_include"},
    "utils.cpp_extension": {
        "custom operators": "CppExtension CUDAExtension get_build_directory load setup"
    },
    **distributed.ABSENT,
}
