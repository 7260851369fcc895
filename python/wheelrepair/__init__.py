"""Carries the wheelrepair program. Run it as `wheelrepair` or `python -m wheelrepair`."""
