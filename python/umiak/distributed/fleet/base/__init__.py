"""Parts of `fleet`."""
