"""The part of `table.py` that PaddleScience and PaddleOCR need."""

SECOND_PATHS: dict[str, str] = {
    "autograd.autograd": """
        Hessian=autograd._jacobian.Hessian Jacobian=autograd._jacobian.Jacobian
        hessian=autograd.hessian jacobian=autograd.jacobian
    """,
    "incubate.optimizer": "LBFGS=optimizer.LBFGS",
    "optimizer.lbfgs": "LBFGS=optimizer.LBFGS",
}

ABSENT: dict[str, dict[str, str]] = {}
