"""The back end that keeps memories on a Hindsight server, in the banks and tags that omp uses."""
