"""What the Gaussian, Gaussian mixture and Student's t families share."""
