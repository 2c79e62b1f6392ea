"""Running checked nodes, as a few definitions whose programs are kept."""
