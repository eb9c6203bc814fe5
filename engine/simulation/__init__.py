"""A seeded simulation of a degree programme, with exports in the format of a Spanish-speaking registrar."""

from engine.simulation.exports import build_simulated_files, simulate_exports, write_simulated_files

__all__ = ["build_simulated_files", "simulate_exports", "write_simulated_files"]
