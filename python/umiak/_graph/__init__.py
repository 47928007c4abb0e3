"""Programs, with modes, scopes, gradients and control flow. Their public home is `static`."""
