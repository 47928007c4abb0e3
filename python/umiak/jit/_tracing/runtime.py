"""The names that rewritten code uses."""

from umiak.jit._tracing.blocks import branch as choose
from umiak.jit._tracing.callees import callee
from umiak.jit._tracing.expressions import and_, assert_, compare, not_, or_, truth
from umiak.jit._tracing.reading import handling, indexable, peek, read, shown
from umiak.jit._tracing.statements import (
    BREAK,
    CONTINUE,
    certain,
    collect,
    for_,
    for_each,
    generate,
    if_,
    result,
    return_,
    run,
    then,
    when,
    while_,
)

__all__ = [
    "BREAK",
    "CONTINUE",
    "and_",
    "assert_",
    "callee",
    "certain",
    "choose",
    "collect",
    "compare",
    "for_",
    "for_each",
    "generate",
    "handling",
    "if_",
    "indexable",
    "not_",
    "or_",
    "peek",
    "read",
    "result",
    "return_",
    "run",
    "shown",
    "then",
    "truth",
    "when",
    "while_",
]
