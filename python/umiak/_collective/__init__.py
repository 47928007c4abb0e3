"""Exchanges among the ranks of a job. `umiak.distributed` is their public home."""
