"""What was spent, and on whom. It outlasts the records that it is made from."""
