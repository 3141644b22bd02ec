"""Answer as a Hindsight server does, so that omp and its like can use this memory."""
