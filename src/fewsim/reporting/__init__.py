"""Tables, figures, the HTML report and loggers."""
