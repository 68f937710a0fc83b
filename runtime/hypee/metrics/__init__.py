"""How well scores match the truth. docs/evaluation.md defines each figure."""
