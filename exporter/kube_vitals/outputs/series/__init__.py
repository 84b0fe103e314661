"""The series that belong to no subject."""
