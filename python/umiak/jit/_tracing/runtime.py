"""The names that rewritten code uses."""

from umiak.jit._tracing.blocks import branch as choose
from umiak.jit._tracing.callees import attribute, callee, indexable, question
from umiak.jit._tracing.expressions import and_, assert_, compare, not_, or_, truth
from umiak.jit._tracing.reading import handling, peek, read, shown
from umiak.jit._tracing.statements import (
    BREAK,
    CONTINUE,
    addend,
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
    "addend",
    "and_",
    "assert_",
    "attribute",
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
    "question",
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
