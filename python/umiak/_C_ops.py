"""Where Paddle keeps its private ops. Programs import it; umiak has none of them."""
