"""Time, memory and size against a baseline. docs/performance.md has the method and the figures."""
