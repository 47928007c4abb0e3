"""The subcommands of `umiak`."""
