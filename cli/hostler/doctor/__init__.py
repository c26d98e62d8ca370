"""`hostler doctor`: finding out, before the first job does, what would keep it from running."""
