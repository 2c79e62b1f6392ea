"""How the work spreads over many cores: measured on those that there are, and simulated."""
