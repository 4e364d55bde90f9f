"""`thinkwheel replay`: a recording, played to the browser SDK with none of the game's code."""
