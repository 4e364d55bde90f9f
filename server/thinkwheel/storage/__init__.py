"""The database that workers share: which world runs where, saves, and mail."""
