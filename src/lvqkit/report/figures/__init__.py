"""Drawing functions: arrays or results onto Matplotlib axes, never through pyplot."""
