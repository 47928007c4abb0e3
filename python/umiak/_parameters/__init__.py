"""Parameters: their first values, and the optimizer's state for them."""
