"""Reading a predicted method, so that clients can run it too."""
