"""What `hypee-stream` does between its sources and its sinks."""
