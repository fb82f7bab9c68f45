"""The tagger: an HMM whose states are tags, and whose observations are words."""
