"""The roles in a `fleet` job. Programs import it; umiak has none of its names."""
