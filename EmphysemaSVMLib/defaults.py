"""The defaults that the library, the command line and the panel share."""

KERNEL = "rbf"
SENSITIVITY = 0.5
OVERLAP = 0.65
