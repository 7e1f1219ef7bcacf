"""What is computed: the operands, the jobs that run on them, and the results to expect."""
