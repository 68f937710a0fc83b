"""The command-line programs that need PyTorch."""
