"""From a file to checked nodes, in an order to run."""
