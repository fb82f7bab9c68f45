"""The search for the best optimum: starts, a race between them, and moves from the winner."""
