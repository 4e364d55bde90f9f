"""Conversations with clients: frames, calls in both directions, and their limits."""
