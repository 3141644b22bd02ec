"""What a memory is, who may see it, and what a prompt is told."""
