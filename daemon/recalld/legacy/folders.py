"""The harnesses whose plugins' files are read: the variable that moves each one's folder, and the usual folder."""

DSH = "DSH_HOME", "~/.dsh"
OMP = "PI_CODING_AGENT_DIR", "~/.omp/agent"
