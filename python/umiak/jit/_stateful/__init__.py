"""What one call of the code leaves for the next.

`changes` finds it. A tensor that was there before is `carried` on by the model. All else is a
constant of the model, which is right only if `later_calls` give the same `values` as the first.
"""
