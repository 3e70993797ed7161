"""Speed, memory and quality beside the peers. Nothing here is a test."""
