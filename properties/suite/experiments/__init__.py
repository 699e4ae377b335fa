"""Fixed runs of the code in `impl`, with charts for the report. Each module has a dict `EXPERIMENTS`."""
