"""Jobs that run one pass of one layer, and the references that check them."""
