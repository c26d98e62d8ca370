"""The scaler's records, tables and transactions."""
