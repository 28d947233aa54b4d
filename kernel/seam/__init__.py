"""The values that cross between the kernel and a substrate."""
