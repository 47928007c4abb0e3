"""What makes `paddle` another name for umiak."""
