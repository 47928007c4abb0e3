"""Learning rates that an eager optimizer asks for once a step."""

from umiak.fluid._decays import *  # noqa: F403
