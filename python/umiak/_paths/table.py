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
_TENSOR_MODULES = "attribute creation logic manipulation math ops random search stat"

SECOND_PATHS: dict[str, str] = {
    "": "core=base.core get_cudnn_version=device.get_cudnn_version __git_commit__=version.commit",
    "amp.auto_cast": "amp amp._casting",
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
    "incubate.optimizer": "LBFGS=optimizer.LBFGS",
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
    **{f"tensor.{name}": "tensor" for name in _TENSOR_MODULES.split()},
    "tensor.linalg": "linalg tensor",
    "utils.dlpack": "from_dlpack=from_dlpack to_dlpack=to_dlpack",
    "utils": "utils.layers_utils require_version=fluid.framework.require_version",
    **{f"vision.models.mobilenetv{number}": "vision.models.mobilenet" for number in "123"},
    **distributed.SECOND_PATHS,
}

ABSENT: dict[str, dict[str, str]] = {
    "": {
        "8-bit floats": "float8_e4m3fn float8_e5m2",
        "unsigned integers of more than 8 bits": "uint16 uint32 uint64",
        "tensors of text or raw bytes": "pstring raw",
        "other vendors' devices": "XPUPinnedPlace",
        "standing in for PyTorch": "disable_compat enable_compat use_compat_guard",
    },
    "amp.debugging": {"spreadsheets of two runs": "compare_accuracy"},
    "compat.nn": {"this form of attention; see nn.MultiHeadAttention": "MultiheadAttention"},
    "incubate.multiprocessing": {"tensors in shared memory": "Event Process Queue"},
    "linalg": {"8-bit floats": "fp8_fp8_half_gemm_fused"},
    "nn.quant": {"quantised weights": "weight_dequantize weight_only_linear weight_quantize"},
    "nn.quant.format": {"quantised training": "ConvertibleQuantedLayer"},
    "onnx": {"export to ONNX; run paddle2onnx on what jit.save writes": "export"},
    "profiler.utils": {"auto-parallel": "switch_job_schedule_profiler"},
    "static.amp": {"mixed precision in programs": "CustomOpLists AutoMixedPrecisionLists decorate"},
    "utils.cpp_extension": {"custom operators": "CppExtension CUDAExtension load setup"},
    **distributed.ABSENT,
}
