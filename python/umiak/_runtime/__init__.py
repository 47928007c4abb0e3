"""The process's settings, and small tools that need only the compiled core."""
