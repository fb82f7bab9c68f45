"""The Markov chain by itself."""
