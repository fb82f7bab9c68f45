"""The recursions, compiled once for each instruction set."""
