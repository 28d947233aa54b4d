"""Everything that computes or acts outside the kernel."""
