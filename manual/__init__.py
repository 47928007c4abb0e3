"""What builds the manual's site. See `scripts/docs`."""
