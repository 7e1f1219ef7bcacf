"""From checked arguments to the core: descriptions, plans and their cache, and running them."""
