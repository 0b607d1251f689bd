"""Records a run, and shows it as a page or as text."""

DEFAULT_MAX_STEPS = 100_000
