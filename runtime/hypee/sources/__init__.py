"""Where audio comes from. Every source gives mono floats at its own rate."""
