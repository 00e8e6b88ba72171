"""The panel's controls, tables and plots."""
