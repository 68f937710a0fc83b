"""Audio files. One is a run of parts, since people join recordings by joining their bytes."""
