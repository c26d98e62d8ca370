"""What was spent, and on whom. It outlasts the records of jobs and machines that it is made from."""
