"""The database, and rows that services step through their states under a lock."""
