"""When things run: the wheel, think contexts, real time and tasks."""
