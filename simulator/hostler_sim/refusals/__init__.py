"""The refusal matrix: each call that Hostler makes, refused in each way for an hour."""

from hostler_sim.refusals.cell import Cell, Outcome, run_cell
from hostler_sim.refusals.discovery import cells, discover

__all__ = ["Cell", "Outcome", "cells", "discover", "run_cell"]
