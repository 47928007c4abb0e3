"""What Paddle has parameter servers do, done by the workers themselves."""
