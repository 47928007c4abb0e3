"""What rewritten code calls while it is recorded.

A condition that has a value is decided at once, as Python would. For one that is a variable,
`blocks` runs each path from a `snapshot` of all that the code can reach, and finds the `forms` in
which the paths' changes pass through a `cond` or a `while_loop` as tensors. What no form can
describe is replaced by one of the `stand_ins`, and is an error only if the code goes on to read it.
"""
