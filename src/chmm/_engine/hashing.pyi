"""Used only from Cython; see hashing.pxd."""
