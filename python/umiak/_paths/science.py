"""The part of `table.py` that PaddleScience and PaddleOCR need."""

SECOND_PATHS: dict[str, str] = {
    "autograd.autograd": """
        Hessian=autograd._jacobian.Hessian Jacobian=autograd._jacobian.Jacobian
        hessian=autograd.hessian jacobian=autograd.jacobian
    """,
    "base.framework": "_stride_in_no_check_dy2st_diff=_runtime.switches.unchecked_views",
    "framework.core": """
        set_prim_eager_enabled=_runtime.switches.set_prim_enabled
        _set_prim_all_enabled=_runtime.switches.set_prim_enabled
    """,
    "incubate.optimizer": "LBFGS=optimizer.LBFGS",
    "optimizer.lbfgs": "LBFGS=optimizer.LBFGS",
}

ABSENT: dict[str, dict[str, str]] = {}
