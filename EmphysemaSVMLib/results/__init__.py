"""Regional measures, tables, figures and exports."""
