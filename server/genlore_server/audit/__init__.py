"""The audit log: what each call records, and the thread that stores the records of reads."""
