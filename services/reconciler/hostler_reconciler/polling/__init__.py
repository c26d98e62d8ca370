"""One poller for each place at GitHub where a missed job can show, and their schedule.

From the cheapest to the dearest: the log of failed deliveries, a repository's runs, a run's jobs.
"""
