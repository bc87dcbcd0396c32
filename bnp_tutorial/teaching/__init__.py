"""The book's three teaching devices: `check`, `Stepper` and `show_source`."""
