"""When game code runs: thinks on the wheel, inputs and tasks, and a world's lifecycle."""
