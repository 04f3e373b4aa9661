"""What the frozen packages were generated from. Add files here, and change none."""
